//! The certificate with which the proxy stands in for the public registries.

use std::error::Error;
use std::sync::{Arc, LazyLock};

use rcgen::{
    BasicConstraints, CertificateParams, CertifiedIssuer, DnType, ExtendedKeyUsagePurpose, IsCa,
    KeyPair, KeyUsagePurpose,
};
use rustls::ServerConfig;
use rustls::crypto::aws_lc_rs;
use rustls::pki_types::PrivatePkcs8KeyDer;

use super::public::HOSTS;

/// Its authority's key is dropped after this one signature, so it can vouch for nothing else.
pub(super) struct Certificate {
    /// As DER.
    pub(super) authority: Vec<u8>,
    pub(super) tls: Arc<ServerConfig>,
}

impl Certificate {
    /// There is one for the process, and it is never stored.
    pub(super) fn get() -> &'static Self {
        static ONE: LazyLock<Certificate> =
            LazyLock::new(|| Certificate::issue().expect("its parameters are fixed and valid"));
        &ONE
    }

    fn issue() -> Result<Self, Box<dyn Error>> {
        let mut params = CertificateParams::default();
        params.distinguished_name.push(DnType::CommonName, "Tollgate's sandbox");
        params.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
        params.key_usages = vec![KeyUsagePurpose::KeyCertSign];
        let authority = CertifiedIssuer::self_signed(params, KeyPair::generate()?)?;

        let (mut params, key) =
            (CertificateParams::new(HOSTS.map(String::from))?, KeyPair::generate()?);
        params.distinguished_name.push(DnType::CommonName, "Tollgate's proxy");
        params.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
        // Python refuses a certificate without it from 3.13 on.
        params.use_authority_key_identifier_extension = true;
        let chain = vec![params.signed_by(&key, &authority)?.der().clone()];
        let tls = ServerConfig::builder_with_provider(aws_lc_rs::default_provider().into())
            .with_safe_default_protocol_versions()?
            .with_no_client_auth()
            .with_single_cert(chain, PrivatePkcs8KeyDer::from(key.serialize_der()).into())?;
        Ok(Self { authority: authority.der().to_vec(), tls: Arc::new(tls) })
    }
}
