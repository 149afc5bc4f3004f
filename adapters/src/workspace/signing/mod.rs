//! Signing commits with a key from a file, in the two forms that GitHub and GitLab verify: SSH and
//! OpenPGP. No program is run for it, so the host needs neither `ssh-keygen` nor `gpg`.

mod encoding;
mod key;
mod openpgp;
mod ssh;

use std::fs;
use std::path::Path;

use tollgate_workflows::delivery::CommitPolicy;
use tollgate_workflows::effect::{Failure, Fallible};
use tollgate_workflows::text;

use crate::text::decode_lossy;
use crate::{Finding, Level};
use key::PrivateKey;

pub(super) enum SigningKey {
    Ssh(PrivateKey),
    OpenPgp(openpgp::Key),
}

#[derive(Debug, PartialEq)]
enum BadKey {
    Encrypted,
    /// It is damaged, a public key, or of a kind that is not supported.
    Unusable,
}

impl SigningKey {
    /// It is read for each use, so that a key can be replaced while Tollgate runs.
    pub(super) fn read(path: &Path) -> Fallible<Self> {
        let shown = path.display().to_string();
        let problem = match fs::read(path).map(|bytes| Self::parse(&decode_lossy(&bytes))) {
            Ok(Ok(key)) => return Ok(key),
            Ok(Err(BadKey::Encrypted)) => text!(signing_key_encrypted, path = shown),
            Ok(Err(BadKey::Unusable)) => text!(signing_key_unusable, path = shown),
            Err(error) => text!(signing_key_unreadable, path = shown, cause = error.to_string()),
        };
        Err(Failure::permanent(problem))
    }

    fn parse(file: &str) -> Result<Self, BadKey> {
        let (label, bytes) = encoding::private_block(file).ok_or(BadKey::Unusable)?;
        match label {
            _ if file.contains("Proc-Type: 4,ENCRYPTED") => Err(BadKey::Encrypted),
            "ENCRYPTED PRIVATE KEY" => Err(BadKey::Encrypted),
            "OPENSSH PRIVATE KEY" => ssh::parse(&bytes).map(Self::Ssh),
            "PGP PRIVATE KEY BLOCK" => openpgp::Key::parse(&bytes).map(Self::OpenPgp),
            _ => PrivateKey::from_der(&bytes).map(Self::Ssh).ok_or(BadKey::Unusable),
        }
    }

    /// Gives the armoured signature. `time` is the commit's, so that signing again gives the same.
    pub(super) fn sign(&self, commit: &[u8], time: i64) -> Fallible<String> {
        let signature = match self {
            Self::Ssh(key) => ssh::sign(key, commit),
            Self::OpenPgp(key) => key.sign(commit, time),
        };
        signature.ok_or_else(|| Failure::unknown(text!(signing_failed)))
    }
}

/// For `doctor`. It gives what the forge has to know of the key.
pub fn check_signing_key(repo: &str, commits: &CommitPolicy) -> Option<Finding> {
    let tried = SigningKey::read(commits.signing_key.as_ref()?);
    let key = match tried.and_then(|key| key.sign(b"", 0).map(|_| key)) {
        Ok(SigningKey::Ssh(key)) => format!("the SSH key {}", ssh::public_line(&key)),
        Ok(SigningKey::OpenPgp(key)) => format!("the OpenPGP key {}", key.fingerprint()),
        Err(failure) => return Some(Level::Failure.of(repo, failure)),
    };
    let text = format!(
        "Commits are signed with {key} and a forge verifies them if the committer's account has that key."
    );
    Some(Level::Ok.of(repo, text))
}

#[cfg(test)]
mod tests {
    use aws_lc_rs::signature::Ed25519KeyPair;
    use proptest::prelude::*;
    use tollgate_cases::cases;

    use super::*;

    fn problem(file: &str) -> Option<BadKey> {
        SigningKey::parse(file).err()
    }

    #[test]
    fn a_key_is_read_however_its_file_was_saved() {
        let der = Ed25519KeyPair::generate().unwrap().to_pkcs8v1().unwrap();
        let file = encoding::armour("PRIVATE KEY", der.as_ref());
        let signed = |file: &str| {
            let key = SigningKey::parse(&decode_lossy(file.as_bytes())).unwrap();
            key.sign(b"tree", 0).unwrap()
        };
        let parameters = encoding::armour("EC PARAMETERS", b"curve");
        let saved = format!("\u{feff}{parameters}\n{file}\n\n").replace('\n', " \r\n");
        assert_eq!(signed(&saved), signed(&file));
        assert_eq!(problem(&file.replace("PRIVATE", "ENCRYPTED PRIVATE")), Some(BadKey::Encrypted));
        assert_eq!(problem(&file.replace("PRIVATE", "PUBLIC")), Some(BadKey::Unusable));
    }

    proptest! {
        #![proptest_config(cases(256))]

        #[test]
        fn a_damaged_key_is_refused(
            (label, start) in prop::sample::select(vec![
                ("OPENSSH PRIVATE KEY", &b"openssh-key-v1\0\0\0\0\x04none"[..]),
                ("PGP PRIVATE KEY BLOCK", b"\xc5\x20\x04"),
                ("PGP PRIVATE KEY BLOCK", b""),
                ("PRIVATE KEY", b"\x30"),
            ]),
            rest in prop::collection::vec(prop_oneof![Just(0u8), any::<u8>()], 0..120),
        ) {
            prop_assert!(problem(&encoding::armour(label, &[start, &rest[..]].concat())).is_some());
        }
    }
}
