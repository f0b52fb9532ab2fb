//! Which files look like credentials. They are saved, but never printed or sent unasked.

use bstr::{BStr, ByteSlice};

const NAMES: &[&str] = &[
    ".netrc",
    ".npmrc",
    ".pypirc",
    ".pgpass",
    ".htpasswd",
    ".git-credentials",
    ".envrc",
    "credentials",
    "kubeconfig",
];
const STEMS: &[&str] = &["id_rsa", "id_dsa", "id_ecdsa", "id_ed25519", ".env"];
const ENDINGS: &[&str] =
    &[".pem", ".key", ".p12", ".pfx", ".jks", ".keystore", ".kdbx", ".tfvars", ".tfstate", ".env", ".secret"];
const PUBLIC_ENDINGS: &[&str] = &[".pub", ".example", ".sample", ".template", ".dist"];
/// `secrets.yaml` holds secrets, while `secrets.rs` is about them.
const DATA_STEMS: &[&str] = &["secret", "secrets", "credentials", "service-account"];
const DATA_ENDINGS: &[&str] = &["json", "yaml", "yml", "toml", "ini", "txt"];

pub(crate) fn looks_secret(path: &BStr, content: &[u8]) -> bool {
    let name = path.rsplit_str("/").next().unwrap_or_default().to_str_lossy().to_lowercase();
    let by_name = NAMES.contains(&name.as_str())
        || STEMS
            .iter()
            .any(|stem| name.strip_prefix(stem).is_some_and(|rest| !rest.starts_with(char::is_alphanumeric)))
        || ENDINGS.iter().any(|ending| name.ends_with(ending))
        || name
            .rsplit_once('.')
            .is_some_and(|(stem, ending)| DATA_STEMS.contains(&stem) && DATA_ENDINGS.contains(&ending));
    let holds_key = || {
        content
            .find_iter("PRIVATE KEY-----")
            .any(|at| matches!(content[at + 16..], [b'\n' | b'\r', ..] | [b'\\', b'n', b'M', ..]))
    };
    (by_name && !PUBLIC_ENDINGS.iter().any(|ending| name.ends_with(ending))) || holds_key()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn credentials_are_told_from_code_about_them() {
        for path in
            [".env", "app/.ENV.local", "prod.env", "ssh/id_ed25519", "tls/server.key", "config/secrets.yaml"]
        {
            assert!(looks_secret(path.into(), b""), "{path}");
        }
        for path in [".env.example", "id_rsa.pub", "src/secrets.rs", ".environment.md", "keyboard.rs"] {
            assert!(!looks_secret(path.into(), b""), "{path}");
        }
        assert!(looks_secret("deploy".into(), ["-----BEGIN PRIVATE", " KEY-----\nMIIE"].concat().as_bytes()));
    }
}
