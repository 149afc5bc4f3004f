//! OpenPGP's keys and signatures of version 4, as RFC 9580 defines them and GnuPG exports them.

use aws_lc_rs::digest::{SHA1_FOR_LEGACY_USE_ONLY, SHA256, SHA384, SHA512, digest};

use super::BadKey;
use super::encoding::{Reader, base64_lines, without_leading_zeros};
use super::key::PrivateKey;

const VERSION: u8 = 4;
// The types of packets.
const SIGNATURE: u8 = 2;
const SECRET_KEY: u8 = 5;
const SECRET_SUBKEY: u8 = 7;
// The types of a signature's subpackets.
const CREATED: u8 = 2;
const ISSUER: u8 = 16;
const KEY_FLAGS: u8 = 27;
const ISSUER_FINGERPRINT: u8 = 33;
// The algorithms.
const RSA: u8 = 1;
const ECDSA: u8 = 19;
const EDDSA: u8 = 22;

const MAY_SIGN: u8 = 0x02;
/// The types of the signatures that revoke a key and a subkey.
const REVOCATIONS: [u8; 2] = [0x20, 0x28];

pub(in crate::workspace) struct Key {
    private: PrivateKey,
    algorithm: u8,
    created: u32,
    fingerprint: Vec<u8>,
}

impl Key {
    /// Like GnuPG, it takes the newest of the primary key and its subkeys that may sign.
    pub(super) fn parse(bytes: &[u8]) -> Result<Self, BadKey> {
        let (mut file, mut packets) = (Reader(bytes), Vec::new());
        while !file.0.is_empty() {
            packets.push(packet(&mut file).ok_or(BadKey::Unusable)?);
        }
        let is_key = |tag: u8| [SECRET_KEY, SECRET_SUBKEY].contains(&tag);
        let mut found = Err(BadKey::Unusable);
        for group in packets.chunk_by(|_, next| !is_key(next.0)) {
            let Some(&(_, body)) = group.first().filter(|first| is_key(first.0)) else { continue };
            let signatures = || group.iter().filter(|it| it.0 == SIGNATURE).map(|it| it.1);
            let revokes = |it: &[u8]| it.get(1).is_some_and(|kind| REVOCATIONS.contains(kind));
            let flags = signatures().filter_map(key_flags).next_back().unwrap_or_default();
            if flags & MAY_SIGN != 0 && !signatures().any(revokes) {
                found = Self::from_packet(body)
                    .unwrap_or(Err(BadKey::Unusable))
                    .or_else(|problem| found.or(Err(problem)));
            }
        }
        found
    }

    fn from_packet(body: &[u8]) -> Option<Result<Self, BadKey>> {
        let mut key = Reader(body.strip_prefix(&[VERSION])?);
        let (created, algorithm) = (key.number(4)? as u32, key.number(1)? as u8);
        // RSA has its modulus and exponent here, and the others their curve and point.
        let first = if algorithm == RSA { integer(&mut key)? } else { key.counted(1)? };
        let second = integer(&mut key)?;
        let public = body.strip_suffix(key.0)?;
        if key.number(1)? != 0 {
            return Some(Err(BadKey::Encrypted));
        }
        let mut next = || integer(&mut key);
        let private = match algorithm {
            RSA => PrivateKey::rsa([first, second], [next()?, next()?, next()?]),
            ECDSA => PrivateKey::ecdsa(next()?, second),
            EDDSA => PrivateKey::ed25519(next()?, second.strip_prefix(&[0x40])?),
            _ => None,
        }?;
        let named = [&[0x99][..], &(public.len() as u16).to_be_bytes(), public].concat();
        let fingerprint = digest(&SHA1_FOR_LEGACY_USE_ONLY, &named).as_ref().into();
        Some(Ok(Self { private, algorithm, created, fingerprint }))
    }

    pub(super) fn fingerprint(&self) -> String {
        hex::encode_upper(&self.fingerprint)
    }

    pub(super) fn sign(&self, message: &[u8], time: i64) -> Option<String> {
        let (hash_id, hash) = match self.private {
            PrivateKey::Ecdsa { bits: 256, .. } => (8, &SHA256),
            PrivateKey::Ecdsa { bits: 384, .. } => (9, &SHA384),
            _ => (10, &SHA512),
        };
        // A signature that is older than its key is refused.
        let time = u32::try_from(time).unwrap_or_default().max(self.created).to_be_bytes();
        let subpacket = |kind, data: &[u8]| [&[data.len() as u8 + 1, kind][..], data].concat();
        let counted = |bytes: Vec<u8>| [&(bytes.len() as u16).to_be_bytes()[..], &bytes].concat();
        let issuer = subpacket(ISSUER_FINGERPRINT, &[&[VERSION][..], &self.fingerprint].concat());
        let id = subpacket(ISSUER, self.fingerprint.last_chunk::<8>()?);
        let subpackets = counted([issuer, subpacket(CREATED, &time), id].concat());
        let hashed = [&[VERSION, 0, self.algorithm, hash_id][..], &subpackets].concat();
        let signed =
            [message, &hashed, &[VERSION, 0xff], &(hashed.len() as u32).to_be_bytes()].concat();

        let sum = digest(hash, &signed);
        let raw =
            self.private.sign(if self.algorithm == EDDSA { sum.as_ref() } else { &signed })?;
        let numbers = raw.chunks(if self.algorithm == RSA { raw.len() } else { raw.len() / 2 });
        let numbers = Vec::from_iter(numbers.flat_map(with_bit_count));
        let body = [&hashed[..], &counted(Vec::new()), sum.as_ref().first_chunk::<2>()?, &numbers]
            .concat();
        // This header, with a length of two bytes, is the one that every version reads.
        let packet = [vec![0x81 | (SIGNATURE << 2)], counted(body)].concat();
        let [_, checksum @ ..] = crc24(&packet).to_be_bytes();
        let (data, checksum) = (base64_lines(&packet), base64_lines(&checksum));
        Some(format!(
            "-----BEGIN PGP SIGNATURE-----\n\n{data}={checksum}-----END PGP SIGNATURE-----"
        ))
    }
}

/// Its type and its body.
fn packet<'a>(file: &mut Reader<'a>) -> Option<(u8, &'a [u8])> {
    match file.number(1)? as u8 {
        head @ 0xc0.. => Some((head & 0x3f, with_length(file)?)),
        head @ 0x80.. if head & 3 < 3 => Some(((head >> 2) & 0x0f, file.counted(1 << (head & 3))?)),
        _ => None,
    }
}

fn with_length<'a>(reader: &mut Reader<'a>) -> Option<&'a [u8]> {
    let length = match reader.number(1)? {
        short @ ..192 => short,
        255 => reader.number(4)?,
        first => ((first - 192) << 8) + reader.number(1)? + 192,
    };
    reader.bytes(length)
}

fn key_flags(signature: &[u8]) -> Option<u8> {
    let mut subpackets = Reader(Reader(signature.get(4..)?).counted(2)?);
    std::iter::from_fn(|| with_length(&mut subpackets)).find_map(|subpacket| match subpacket {
        [kind, flags, ..] if kind & 0x7f == KEY_FLAGS => Some(*flags),
        _ => None,
    })
}

fn integer<'a>(reader: &mut Reader<'a>) -> Option<&'a [u8]> {
    let bits = reader.number(2)?;
    reader.bytes(bits.div_ceil(8))
}

fn with_bit_count(number: &[u8]) -> Vec<u8> {
    let number = without_leading_zeros(number);
    let bits = number.len() as u32 * 8 - number.first().map_or(0, |byte| byte.leading_zeros());
    [&(bits as u16).to_be_bytes()[..], number].concat()
}

fn crc24(bytes: &[u8]) -> u32 {
    let step = |sum: u32, _| if sum & 0x80_0000 == 0 { sum << 1 } else { (sum << 1) ^ 0x186_4cfb };
    bytes.iter().fold(0xb7_04ce, |sum, byte| (0..8).fold(sum ^ (u32::from(*byte) << 16), step))
}
