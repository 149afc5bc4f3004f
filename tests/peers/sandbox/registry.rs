//! One small package each for Cargo, npm, pip and Maven, served on loopback.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use axum::http::{StatusCode, Uri};
use flate2::write::GzEncoder;
use serde_json::json;
use sha2::{Digest, Sha256};

pub(super) struct Registry {
    pub(super) port: u16,
    files: Arc<Mutex<BTreeMap<String, Vec<u8>>>>,
    asked: Arc<Mutex<Vec<String>>>,
}

impl Registry {
    pub(super) async fn start() -> Self {
        let mut registry = Self { port: 0, files: Arc::default(), asked: Arc::default() };
        let (files, asked) = (registry.files.clone(), registry.asked.clone());
        let answer = async move |uri: Uri| {
            asked.lock().unwrap().push(uri.path().into());
            files.lock().unwrap().get(uri.path()).cloned().ok_or(StatusCode::NOT_FOUND)
        };
        registry.port = super::serve(axum::Router::new().fallback(answer)).await;
        registry
    }

    pub(super) fn origin(&self) -> String {
        format!("http://registry.test:{}", self.port)
    }

    pub(super) fn hold(&self, path: &str, content: impl Into<Vec<u8>>) {
        self.files.lock().unwrap().insert(path.into(), content.into());
    }

    pub(super) fn asked(&self) -> Vec<String> {
        self.asked.lock().unwrap().clone()
    }

    pub(super) fn hold_crate(&self) {
        let package = archive(&[
            ("word-1.0.0/Cargo.toml", "[package]\nname = \"word\"\nversion = \"1.0.0\"\n"),
            ("word-1.0.0/src/lib.rs", "pub const WORD: &str = \"Hello\\n\";\n"),
        ]);
        let sum = hex::encode(Sha256::digest(&package));
        let entry =
            json!({ "name": "word", "vers": "1.0.0", "deps": [], "features": {}, "cksum": sum });
        self.hold("/config.json", json!({ "dl": self.origin() }).to_string());
        self.hold("/wo/rd/word", entry.to_string());
        self.hold("/word/1.0.0/download", package);
    }

    /// Its install script leaves the file `installed` in the package.
    pub(super) fn hold_npm_package(&self) {
        let mut about = json!({ "name": "word", "version": "1.0.0", "scripts": { "postinstall": "touch installed" } });
        let manifest = about.to_string();
        let files = [
            ("package/package.json", &*manifest),
            ("package/index.js", "exports.word = 'Hello\\n'"),
        ];
        self.hold("/word.tgz", archive(&files));
        about["dist"] = json!({ "tarball": format!("{}/word.tgz", self.origin()) });
        self.hold("/word", json!({ "name": "word", "versions": { "1.0.0": about } }).to_string());
    }
}

fn archive(files: &[(&str, &str)]) -> Vec<u8> {
    let mut archive = tar::Builder::new(GzEncoder::new(Vec::new(), flate2::Compression::fast()));
    for (path, content) in files {
        let mut header = tar::Header::new_gnu();
        header.set_size(content.len() as u64);
        header.set_mode(0o644);
        header.set_entry_type(tar::EntryType::Regular);
        archive.append_data(&mut header, path, content.as_bytes()).unwrap();
    }
    archive.into_inner().unwrap().finish().unwrap()
}
