//! The private certificate authority of the test process, and the certificates that fakes present.

use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use rcgen::{
    BasicConstraints, CertificateParams, CertifiedIssuer, DnType, ExtendedKeyUsagePurpose, IsCa,
    KeyPair, KeyUsagePurpose, date_time_ymd,
};
use tokio_rustls::rustls::crypto::aws_lc_rs::default_provider;
use tokio_rustls::rustls::pki_types::PrivatePkcs8KeyDer;
use tokio_rustls::rustls::{ClientConfig, RootCertStore, ServerConfig};

/// A test reaches all but the first two through a [`Proxy`](crate::Proxy).
const NAMES: &str = "127.0.0.1 localhost slack.com *.slack.com github.com api.github.com \
    *.actions.githubusercontent.com gitlab.com api.openai.com api.anthropic.com api.notion.com \
    api.figma.com api.plane.so registry.example";

/// How a server proves who it is.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Security {
    /// A good certificate from [`authority`].
    Trusted,
    /// No TLS, which is how a local model server such as Ollama is reached.
    Plain,
    /// It is marked as an authority, as `openssl req -x509` does it.
    SelfSigned,
    Expired,
    /// A certificate from [`authority`] for `elsewhere.example` alone.
    WrongName,
}

pub struct Authority {
    issuer: CertifiedIssuer<'static, KeyPair>,
    self_signed: CertifiedIssuer<'static, KeyPair>,
    pem: String,
    path: PathBuf,
}

/// The one authority of this process. Its key never leaves memory.
pub fn authority() -> &'static Authority {
    static AUTHORITY: LazyLock<Authority> = LazyLock::new(Authority::new);
    &AUTHORITY
}

impl Authority {
    fn new() -> Self {
        let mut params = CertificateParams::default();
        params.distinguished_name.push(DnType::CommonName, "Tollgate's test authority");
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        params.key_usages = vec![KeyUsagePurpose::KeyCertSign, KeyUsagePurpose::CrlSign];
        let issuer = CertifiedIssuer::self_signed(params, new_key()).expect("a root certificate");
        // A static is never dropped, so the file lies where `cargo clean` will remove it.
        let folder = std::env::current_exe().expect("a test binary").with_file_name("authorities");
        let path = folder.join(format!("{}.pem", std::process::id()));
        let pem = issuer.pem();
        std::fs::create_dir_all(&folder)
            .and_then(|()| std::fs::write(&path, &pem))
            .expect("the test binary's folder is writable");
        let mut params = CertificateParams::new(["127.0.0.1".to_owned()]).expect("a valid name");
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        let self_signed = CertifiedIssuer::self_signed(params, new_key()).expect("a certificate");
        Self { issuer, self_signed, pem, path }
    }

    /// The root certificate.
    pub fn pem(&self) -> &str {
        &self.pem
    }

    /// A file that holds [`Self::pem`], for `ca_file` or `SSL_CERT_FILE`.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The certificate of every [`Security::SelfSigned`] host.
    pub fn self_signed_pem(&self) -> String {
        self.self_signed.pem()
    }

    /// Trusts this authority and no other.
    pub fn client_config(&self) -> Arc<ClientConfig> {
        let mut roots = RootCertStore::empty();
        roots.add(self.issuer.der().clone()).expect("a valid root");
        let config = ClientConfig::builder_with_provider(default_provider().into())
            .with_safe_default_protocol_versions()
            .expect("the provider has the usual versions");
        Arc::new(config.with_root_certificates(roots).with_no_client_auth())
    }

    /// It offers HTTP/2, as the real services do. Plain HTTP has no config.
    pub fn server_config(&self, security: Security) -> Option<Arc<ServerConfig>> {
        let names = match security {
            Security::Plain => return None,
            Security::WrongName => "elsewhere.example",
            Security::Trusted | Security::SelfSigned | Security::Expired => NAMES,
        };
        let names = names.split_whitespace();
        let registries =
            crate::registry::public_names().filter(|_| security != Security::WrongName);
        let names = Vec::from_iter(names.chain(registries).map(String::from));
        let mut params = CertificateParams::new(names).expect("valid names");
        params.distinguished_name.push(DnType::CommonName, "A fake service");
        params.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
        params.use_authority_key_identifier_extension = true;
        if security == Security::Expired {
            params.not_after = date_time_ymd(2020, 1, 1);
        }
        let key = new_key();
        let signed = params.signed_by(&key, &self.issuer).expect("a server certificate");
        let (chain, key) = match security {
            Security::SelfSigned => (vec![self.self_signed.der().clone()], self.self_signed.key()),
            _ => (vec![signed.der().clone()], &key),
        };
        let mut config = ServerConfig::builder_with_provider(default_provider().into())
            .with_safe_default_protocol_versions()
            .expect("the provider has the usual versions")
            .with_no_client_auth()
            .with_single_cert(chain, PrivatePkcs8KeyDer::from(key.serialize_der()).into())
            .expect("the key fits the certificate");
        config.alpn_protocols = vec![b"h2".into(), b"http/1.1".into()];
        Some(Arc::new(config))
    }
}

fn new_key() -> KeyPair {
    KeyPair::generate().expect("a key pair")
}
