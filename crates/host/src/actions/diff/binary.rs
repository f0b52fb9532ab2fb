//! Git's binary patch: the new content as a zlib stream, in base 85.

const DIGITS: &[u8; 85] =
    b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz!#$%&()*+-;<=>?@^_`{|}~";
const LINE_BYTES: usize = 52;
const ADLER_MODULUS: u32 = 65_521;

pub(super) fn patch(content: &[u8]) -> String {
    let mut patch = format!("GIT binary patch\nliteral {}\n", content.len());
    for line in uncompressed_zlib(content).chunks(LINE_BYTES) {
        // A line begins with its length, counted from `A`.
        patch.push(DIGITS[9 + line.len()].into());
        for group in line.chunks(4) {
            let mut bytes = [0; 4];
            bytes[..group.len()].copy_from_slice(group);
            let digit =
                |place| char::from(DIGITS[(u32::from_be_bytes(bytes) / 85u32.pow(place) % 85) as usize]);
            patch.extend((0..5).rev().map(digit));
        }
        patch.push('\n');
    }
    patch + "\n"
}

fn uncompressed_zlib(content: &[u8]) -> Vec<u8> {
    let mut stream = vec![0x78, 0x01];
    for block in content.chunks(u16::MAX.into()).chain([&[][..]]) {
        let length = block.len() as u16;
        stream.push(block.is_empty().into());
        stream.extend([length, !length].into_iter().flat_map(u16::to_le_bytes));
        stream.extend(block);
    }
    let (low, high) = content.iter().fold((1, 0), |(low, high), byte| {
        let low = (low + u32::from(*byte)) % ADLER_MODULUS;
        (low, (high + low) % ADLER_MODULUS)
    });
    stream.extend((high << 16 | low).to_be_bytes());
    stream
}
