//! The authorities that a sandbox's programs trust: the system's, the team's own from `ca_file`,
//! and that of the proxy, which stands in for the public registries.

use std::path::{Path, PathBuf};

use aws_lc_rs::digest::{SHA1_FOR_LEGACY_USE_ONLY, digest};
use rustls::pki_types::CertificateDer;

use crate::network::Authorities;

/// For OpenSSL and what is built on it, Node, Deno, git, curl, pip, Python's requests and Cargo.
/// npm and pnpm ignore Node's variable if any `npmrc` names a file, so they get their own.
const VARIABLES: [&str; 10] = [
    "SSL_CERT_FILE",
    "NODE_EXTRA_CA_CERTS",
    "npm_config_cafile",
    "pnpm_config_cafile",
    "DENO_CERT",
    "GIT_SSL_CAINFO",
    "CURL_CA_BUNDLE",
    "PIP_CERT",
    "REQUESTS_CA_BUNDLE",
    "CARGO_HTTP_CAINFO",
];
const PEM_FILE: &str = ".tollgate-authorities.pem";
const JAVA_FILE: &str = ".tollgate-authorities.jks";
/// That of every JDK's own store. It guards nothing, since the file holds no key.
const JAVA_PASSWORD: &str = "changeit";

pub(super) struct Trust {
    home: PathBuf,
    authorities: Authorities,
}

impl Trust {
    /// `None` if the system's are all, which programs find by themselves.
    pub(super) fn new(home: &Path, usual: &Authorities, proxy: Option<&[u8]>) -> Option<Self> {
        let authorities = usual.and(proxy.map(|der| CertificateDer::from(der.to_vec())));
        authorities.has_own().then(|| Self { home: home.into(), authorities })
    }

    pub(super) fn files(&self) -> [(PathBuf, Vec<u8>); 2] {
        [
            (self.home.join(PEM_FILE), self.authorities.bundle().unwrap_or_default().into()),
            (self.home.join(JAVA_FILE), java_key_store(&Vec::from_iter(self.authorities.all()))),
        ]
    }

    pub(super) fn variables(&self) -> [(&'static str, PathBuf); VARIABLES.len()] {
        VARIABLES.map(|name| (name, self.home.join(PEM_FILE)))
    }

    pub(super) fn java_option(&self) -> String {
        format!("-Djavax.net.ssl.trustStore=\"{}\"", self.home.join(JAVA_FILE).display())
    }
}

/// A JVM takes no PEM file as its trust store. Every version reads JKS, which for certificates alone
/// is a list of them with a checksum.
fn java_key_store(certificates: &[&CertificateDer]) -> Vec<u8> {
    const MAGIC: u32 = 0xfeed_feed;
    const VERSION: u32 = 2;
    const TRUSTED_CERTIFICATE: u32 = 2;
    let text = |text: &str| [&(text.len() as u16).to_be_bytes(), text.as_bytes()].concat();
    let mut store = [MAGIC, VERSION, certificates.len() as u32].map(u32::to_be_bytes).concat();
    for (alias, der) in certificates.iter().enumerate() {
        store.extend(TRUSTED_CERTIFICATE.to_be_bytes());
        store.extend(text(&alias.to_string()));
        // The time at which it was added.
        store.extend(0u64.to_be_bytes());
        store.extend(text("X.509"));
        store.extend((der.len() as u32).to_be_bytes());
        store.extend(der.iter());
    }
    let password = Vec::from_iter(JAVA_PASSWORD.encode_utf16().flat_map(u16::to_be_bytes));
    let checksum =
        digest(&SHA1_FOR_LEGACY_USE_ONLY, &[&password[..], b"Mighty Aphrodite", &store].concat());
    store.extend(checksum.as_ref());
    store
}
