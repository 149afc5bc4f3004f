//! Whose certificates are trusted: the system's authorities, and those in `[network] ca_file`.

use std::sync::{Arc, LazyLock};

use base64::prelude::{BASE64_STANDARD, Engine};
use itertools::Itertools;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{self, WebPkiSupportedAlgorithms, aws_lc_rs};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, ClientConfig, DigitallySignedStruct, Error, RootCertStore};

/// As in other programs, SSL_CERT_FILE and SSL_CERT_DIR name these in place of the usual ones.
static SYSTEM: LazyLock<Vec<CertificateDer<'static>>> =
    LazyLock::new(|| rustls_native_certs::load_native_certs().certs);

/// The default is the system's alone.
#[derive(Clone, Debug, Default)]
pub struct Authorities {
    own: Vec<CertificateDer<'static>>,
}

#[derive(Debug, thiserror::Error)]
#[error(
    "it holds no certificate that can be read. Save it in PEM form, which starts with -----BEGIN CERTIFICATE-----"
)]
pub struct NoCertificate;

#[derive(Debug)]
struct Verifier {
    roots: RootCertStore,
    own: Vec<CertificateDer<'static>>,
    algorithms: WebPkiSupportedAlgorithms,
}

impl Authorities {
    /// Those in this PEM text, besides the system's.
    pub fn with(pem: &str) -> Result<Self, NoCertificate> {
        // Files that were joined may lack a line's end between them, and a certificate that was
        // pasted from a page or a YAML file is often indented.
        let pem = pem.replace("-----BEGIN", "\n-----BEGIN");
        let pem = pem.lines().map(str::trim).join("\n");
        let own: Result<Vec<_>, _> = CertificateDer::pem_slice_iter(pem.as_bytes()).collect();
        let own = own.map_err(|_| NoCertificate)?;
        match RootCertStore::empty().add_parsable_certificates(own.clone()) {
            (1.., 0) => Ok(Self { own }),
            _ => Err(NoCertificate),
        }
    }

    pub(crate) fn and(&self, another: Option<CertificateDer<'static>>) -> Self {
        Self { own: self.own.iter().cloned().chain(another).collect() }
    }

    /// Whether there are any besides the system's.
    pub(crate) fn has_own(&self) -> bool {
        !self.own.is_empty()
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.all().next().is_none()
    }

    /// All of them as PEM, for a program that takes one file in place of the system's. `None` if
    /// the system's are all.
    pub(crate) fn bundle(&self) -> Option<String> {
        let pem = |der: &CertificateDer| {
            let lines = der.chunks(48).map(|line| BASE64_STANDARD.encode(line)).join("\n");
            format!("-----BEGIN CERTIFICATE-----\n{lines}\n-----END CERTIFICATE-----\n")
        };
        self.has_own().then(|| self.all().map(pem).collect())
    }

    pub(super) fn client_config(&self) -> ClientConfig {
        let (provider, mut roots) = (aws_lc_rs::default_provider(), RootCertStore::empty());
        roots.add_parsable_certificates(self.all().cloned());
        let algorithms = provider.signature_verification_algorithms;
        let verifier = Arc::new(Verifier { roots, own: self.own.clone(), algorithms });
        let builder = ClientConfig::builder_with_provider(Arc::new(provider));
        let builder = builder.with_safe_default_protocol_versions().expect("the provider has them");
        builder.dangerous().with_custom_certificate_verifier(verifier).with_no_client_auth()
    }

    pub(crate) fn all(&self) -> impl Iterator<Item = &CertificateDer<'static>> {
        SYSTEM.iter().chain(&self.own)
    }
}

/// `openssl req -x509` marks a self-signed certificate as an authority. git and browsers accept a
/// server with such a one, and rustls does not. It says so only after it has checked the dates.
pub(super) fn is_marked_as_authority(error: &CertificateError) -> bool {
    matches!(error, CertificateError::Other(why) if why.to_string() == "CaUsedAsEndEntity")
}

/// The usual checks, except that a certificate which is itself in `ca_file` may be an authority's.
impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        leaf: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        _ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let (parsed, Self { roots, own, algorithms }) = (ParsedCertificate::try_from(leaf)?, self);
        let all = algorithms.all;
        match verify_server_cert_signed_by_trust_anchor(&parsed, roots, intermediates, now, all) {
            Err(Error::InvalidCertificate(why))
                if is_marked_as_authority(&why) && own.iter().any(|it| it == leaf) => {}
            verdict => verdict?,
        }
        verify_server_name(&parsed, name)?;
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        crypto::verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        crypto::verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<rustls::SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
