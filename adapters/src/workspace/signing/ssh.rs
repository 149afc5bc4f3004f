//! OpenSSH's private keys and signatures, as its `PROTOCOL.key` and `PROTOCOL.sshsig` define them.

use aws_lc_rs::digest::{SHA512, digest};
use aws_lc_rs::signature::KeyPair;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::BadKey;
use super::encoding::{Reader, armour, without_leading_zeros};
use super::key::PrivateKey;

const MAGIC: &[u8] = b"SSHSIG";

pub(super) fn parse(bytes: &[u8]) -> Result<PrivateKey, BadKey> {
    let mut file = Reader(bytes.strip_prefix(b"openssh-key-v1\0").ok_or(BadKey::Unusable)?);
    match file.counted(4).ok_or(BadKey::Unusable)? {
        b"none" => unencrypted(file).ok_or(BadKey::Unusable),
        _ => Err(BadKey::Encrypted),
    }
}

fn unencrypted(mut file: Reader) -> Option<PrivateKey> {
    let (_derivation, _options) = (file.counted(4)?, file.counted(4)?);
    let (_count, _public_key) = (file.number(4)?, file.counted(4)?);
    let mut key = Reader(file.counted(4)?);
    let _check_numbers = key.bytes(8)?;
    let mut next = || key.counted(4);
    match next()? {
        b"ssh-ed25519" => {
            let public = next()?;
            PrivateKey::ed25519(next()?.strip_suffix(public)?, public)
        }
        b"ssh-rsa" => {
            let (n, e, d, _inverse) = (next()?, next()?, next()?, next()?);
            PrivateKey::rsa([n, e], [d, next()?, next()?])
        }
        name if name.starts_with(b"ecdsa-sha2-nistp") => {
            let (_curve, point) = (next()?, next()?);
            PrivateKey::ecdsa(next()?, point)
        }
        _ => None,
    }
}

pub(super) fn sign(key: &PrivateKey, message: &[u8]) -> Option<String> {
    // These are the namespace, a reserved field, and the hash's name.
    let about = strings(&[b"git", b"", b"sha512"]);
    let hash = strings(&[digest(&SHA512, message).as_ref()]);
    let raw = key.sign(&[MAGIC, &about, &hash].concat())?;
    let signature = match key {
        PrivateKey::Ed25519(_) => strings(&[type_name(key).as_bytes(), &raw]),
        PrivateKey::Rsa(_) => strings(&[b"rsa-sha2-512", &raw]),
        PrivateKey::Ecdsa { .. } => {
            let (r, s) = raw.split_at(raw.len() / 2);
            strings(&[type_name(key).as_bytes(), &strings(&[&integer(r), &integer(s)])])
        }
    };
    let (version, public_key) = (1u32.to_be_bytes(), strings(&[&public_key(key)]));
    let whole = [MAGIC, &version, &public_key, &about, &strings(&[&signature])].concat();
    Some(armour("SSH SIGNATURE", &whole))
}

/// As in a `.pub` file, and as a forge's settings take it.
pub(super) fn public_line(key: &PrivateKey) -> String {
    format!("{} {}", type_name(key), STANDARD.encode(public_key(key)))
}

fn type_name(key: &PrivateKey) -> String {
    match key {
        PrivateKey::Ed25519(_) => "ssh-ed25519".into(),
        PrivateKey::Rsa(_) => "ssh-rsa".into(),
        PrivateKey::Ecdsa { bits, .. } => format!("ecdsa-sha2-nistp{bits}"),
    }
}

fn public_key(key: &PrivateKey) -> Vec<u8> {
    let name = type_name(key).into_bytes();
    match key {
        PrivateKey::Ed25519(pair) => strings(&[&name, pair.public_key().as_ref()]),
        PrivateKey::Rsa(pair) => {
            let numbers = [pair.public_key().exponent(), pair.public_key().modulus()];
            let [e, n] = numbers.map(|it| integer(it.big_endian_without_leading_zero()));
            strings(&[&name, &e, &n])
        }
        PrivateKey::Ecdsa { pair, bits } => {
            strings(&[&name, format!("nistp{bits}").as_bytes(), pair.public_key().as_ref()])
        }
    }
}

/// Each after its length.
fn strings(all: &[&[u8]]) -> Vec<u8> {
    all.iter().flat_map(|it| [&(it.len() as u32).to_be_bytes()[..], it].concat()).collect()
}

/// A first bit that is set would make it negative.
fn integer(number: &[u8]) -> Vec<u8> {
    let number = without_leading_zeros(number);
    let sign = number.first().filter(|byte| **byte >= 0x80).map(|_| 0);
    sign.into_iter().chain(number.iter().copied()).collect()
}
