//! A private key, whichever format it has come in.

use aws_lc_rs::rand::SystemRandom;
use aws_lc_rs::rsa::{KeyPairComponents, PublicKeyComponents};
use aws_lc_rs::signature::{
    ECDSA_P256_SHA256_FIXED_SIGNING, ECDSA_P384_SHA384_FIXED_SIGNING,
    ECDSA_P521_SHA512_FIXED_SIGNING, EcdsaKeyPair, EcdsaSigningAlgorithm, Ed25519KeyPair,
    RSA_PKCS1_SHA512, RsaKeyPair,
};
use num_bigint::BigUint;

use super::encoding::without_leading_zeros;

/// Each with its size in bits.
static CURVES: [(usize, &EcdsaSigningAlgorithm); 3] = [
    (256, &ECDSA_P256_SHA256_FIXED_SIGNING),
    (384, &ECDSA_P384_SHA384_FIXED_SIGNING),
    (521, &ECDSA_P521_SHA512_FIXED_SIGNING),
];

pub(in crate::workspace) enum PrivateKey {
    Ed25519(Ed25519KeyPair),
    Rsa(RsaKeyPair),
    Ecdsa { pair: EcdsaKeyPair, bits: usize },
}

impl PrivateKey {
    /// Takes PKCS #8, PKCS #1 and SEC 1.
    pub(super) fn from_der(der: &[u8]) -> Option<Self> {
        let on_curve = |&(bits, curve): &(usize, _)| {
            Some(Self::Ecdsa { pair: EcdsaKeyPair::from_private_key_der(curve, der).ok()?, bits })
        };
        (Ed25519KeyPair::from_pkcs8(der).map(Self::Ed25519))
            .or_else(|_| RsaKeyPair::from_pkcs8(der).map(Self::Rsa))
            .or_else(|_| RsaKeyPair::from_der(der).map(Self::Rsa))
            .ok()
            .or_else(|| CURVES.iter().find_map(on_curve))
    }

    pub(super) fn ed25519(seed: &[u8], public: &[u8]) -> Option<Self> {
        let pair = Ed25519KeyPair::from_seed_and_public_key(&padded(seed, 32)?, public);
        pair.ok().map(Self::Ed25519)
    }

    /// The size of the public point tells the curve.
    pub(super) fn ecdsa(scalar: &[u8], point: &[u8]) -> Option<Self> {
        let &(bits, curve) = CURVES.iter().find(|(bits, _)| bits.div_ceil(8) == point.len() / 2)?;
        let scalar = padded(scalar, bits.div_ceil(8))?;
        let pair = EcdsaKeyPair::from_private_key_and_public_key(curve, &scalar, point).ok()?;
        Some(Self::Ecdsa { pair, bits })
    }

    /// Neither OpenSSH nor OpenPGP stores all the values that the library wants.
    pub(super) fn rsa([n, e]: [&[u8]; 2], [d, p, q]: [&[u8]; 3]) -> Option<Self> {
        let [exponent, first, second] = [d, p, q].map(BigUint::from_bytes_be);
        if first.bits() < 2 || second.bits() < 2 {
            return None;
        }
        let [dp, dq] = [&first, &second].map(|prime| (&exponent % (prime - 1u8)).to_bytes_be());
        let inverse = second.modinv(&first)?.to_bytes_be();
        let public_key =
            PublicKeyComponents { n: without_leading_zeros(n), e: without_leading_zeros(e) };
        let parts =
            KeyPairComponents { public_key, d, p, q, dP: &dp[..], dQ: &dq[..], qInv: &inverse[..] };
        RsaKeyPair::from_components(&parts).ok().map(Self::Rsa)
    }

    /// RSA hashes with SHA-512, and ECDSA as its curve demands. Except with RSA, the result is two
    /// halves of one size.
    pub(super) fn sign(&self, message: &[u8]) -> Option<Vec<u8>> {
        let random = SystemRandom::new();
        Some(match self {
            Self::Ed25519(pair) => pair.try_sign(message).ok()?.as_ref().into(),
            Self::Ecdsa { pair, .. } => pair.sign(&random, message).ok()?.as_ref().into(),
            Self::Rsa(pair) => {
                let mut signature = vec![0; pair.public_modulus_len()];
                pair.sign(&RSA_PKCS1_SHA512, &random, message, &mut signature).ok()?;
                signature
            }
        })
    }
}

fn padded(number: &[u8], bytes: usize) -> Option<Vec<u8>> {
    let number = without_leading_zeros(number);
    Some([&vec![0; bytes.checked_sub(number.len())?][..], number].concat())
}
