use leftoff_ledger::{BlobId, NewBlobs, Outcome, Scope};

use crate::{Store, note, write};

const TRAILER_BYTES: usize = 28;
const BUNDLE_END_BYTES: usize = 44;

pub fn noise(seed: u64, length: usize) -> Vec<u8> {
    let mut bytes = vec![0; length];
    fastrand::Rng::with_seed(seed).fill(&mut bytes);
    bytes
}

impl Store {
    pub fn keep(&mut self, content: &[u8]) -> BlobId {
        let mut blobs = NewBlobs::default();
        let id = self.ledger.read(|view| blobs.add(view, content)).unwrap();
        write(&mut self.ledger, |tx| {
            tx.attach(Scope::Shared, blobs);
            tx.create(&note("blob"))
        });
        id
    }

    pub fn blob(&self, id: BlobId) -> leftoff_ledger::Result<Vec<u8>> {
        self.ledger.read(|view| view.blob(id))
    }
}

#[test]
fn blobs_of_every_size_come_back_here_and_through_a_bundle() {
    let (mut source, mut copy) = (Store::new(), Store::new());
    let contents =
        [0, 1, 16 << 10, (16 << 10) + 1, 1 << 20, (1 << 20) + 1].map(|length| noise(length as u64, length));
    let ids = contents.each_ref().map(|content| source.keep(content));
    assert_eq!(copy.ingest(&source.export()).unwrap(), 6);
    for (id, content) in ids.into_iter().zip(contents) {
        assert!(
            source.blob(id).unwrap() == content && copy.blob(id).unwrap() == content,
            "{} bytes",
            content.len()
        );
    }
}

#[test]
fn an_edit_stores_little_more_than_what_changed() {
    let (mut store, mut content) = (Store::new(), noise(1, 500_000));
    store.keep(&content);
    let before = store.mirror().len();
    content.insert(250_000, b'x');
    let id = store.keep(&content);
    assert!(store.mirror().len() - before < 50_000);
    assert!(store.blob(id).unwrap() == content);
}

#[test]
fn an_altered_or_missing_blob_file_is_damage() {
    let mut store = Store::new();
    let id = store.keep(&noise(2, 2 << 20));
    let path = store.dir.path().join("blobs").join(id.to_string());
    let mut bytes = std::fs::read(&path).unwrap();
    bytes[5000] ^= 1;
    std::fs::write(&path, bytes).unwrap();
    assert_eq!(store.blob(id).unwrap_err().outcome(), Outcome::RecoveryRequired);
    std::fs::remove_file(path).unwrap();
    assert_eq!(store.blob(id).unwrap_err().outcome(), Outcome::RecoveryRequired);
}

#[test]
fn a_bundle_with_the_wrong_bytes_for_a_blob_is_refused() {
    let (mut source, mut copy, content) = (Store::new(), Store::new(), noise(3, 500));
    let id = source.keep(&content);
    let mut frame = source.export();
    let end = frame.len() - BUNDLE_END_BYTES;
    let trailer = end - TRAILER_BYTES;
    frame[trailer - 10] ^= 1;
    // As a sender whose own copy had gone bad would checksum it.
    let payload_crc = crc32fast::hash(&frame[8 + 4..trailer]);
    frame[end - 8..end - 4].copy_from_slice(&payload_crc.to_le_bytes());
    let trailer_crc = crc32fast::hash(&[&frame[trailer..end - 4], &(end as u64).to_le_bytes()].concat());
    frame[end - 4..end].copy_from_slice(&trailer_crc.to_le_bytes());

    assert_eq!(copy.ingest(&frame).unwrap_err().message, format!("blob {id} fails its own hash"));
    copy.keep(&content);
    assert_eq!(copy.blob(id).unwrap(), content);
}

#[test]
fn a_large_blob_that_a_mirror_only_names_can_be_stored_again() {
    let (mut source, mut copy, content) = (Store::new(), Store::new(), noise(4, 2 << 20));
    let id = source.keep(&content);
    copy.ingest_mirror(&source.mirror());
    assert_eq!(copy.blob(id).unwrap_err().outcome(), Outcome::RecoveryRequired);
    copy.keep(&content);
    assert!(copy.blob(id).unwrap() == content);
}
