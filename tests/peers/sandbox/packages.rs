//! One small package each for Cargo, npm, pip and Maven, as a registry at `origin` serves it.

use std::fs;

use base64::prelude::{BASE64_STANDARD, Engine};
use flate2::write::GzEncoder;
use serde_json::{Value, json};
use sha2::{Digest, Sha256, Sha512};
use tollgate_fakes::Registry;
use tollgate_rig::Site;

pub(super) const WHEEL: &str = "word-1.0-py3-none-any.whl";

pub(super) fn hold_crate(registry: &Registry, origin: &str) {
    let package = archive(&[
        ("word-1.0.0/Cargo.toml", "[package]\nname = \"word\"\nversion = \"1.0.0\"\n"),
        ("word-1.0.0/src/lib.rs", "pub const WORD: &str = \"Hello\\n\";\n"),
    ]);
    let sum = hex::encode(Sha256::digest(&package));
    let entry =
        json!({ "name": "word", "vers": "1.0.0", "deps": [], "features": {}, "cksum": sum });
    registry.hold("/config.json", json!({ "dl": origin }).to_string());
    registry.hold("/wo/rd/word", entry.to_string());
    registry.hold("/word/1.0.0/download", package);
}

/// Its install script leaves the file `installed` in the package.
pub(super) fn hold_npm_package(registry: &Registry, origin: &str) {
    let about = json!({ "name": "word", "version": "1.0.0", "scripts": { "postinstall": "touch installed" } });
    let manifest = about.to_string();
    let files =
        [("package/package.json", &*manifest), ("package/index.js", "exports.word = 'Hello\\n'")];
    hold_tarball(registry, origin, about, archive(&files));
}

/// A package that is installed in `folder`, and has no dependencies.
pub(super) fn hold_installed_package(registry: &Registry, origin: &str, folder: &str) {
    let about = serde_json::from_slice(&fs::read(format!("{folder}/package.json")).unwrap());
    let mut archive = tar::Builder::new(GzEncoder::new(Vec::new(), flate2::Compression::none()));
    archive.append_dir_all("package", folder).unwrap();
    hold_tarball(registry, origin, about.unwrap(), archive.into_inner().unwrap().finish().unwrap());
}

fn hold_tarball(registry: &Registry, origin: &str, mut about: Value, package: Vec<u8>) {
    let [name, version] = ["name", "version"].map(|key| about[key].as_str().unwrap().to_owned());
    let path = format!("/{name}/-/{}-{version}.tgz", name.rsplit('/').next().unwrap());
    let integrity = format!("sha512-{}", BASE64_STANDARD.encode(Sha512::digest(&package)));
    registry.hold(&path, package);
    about["dist"] = json!({ "tarball": format!("{origin}{path}"), "integrity": integrity });
    let all = json!({
        "name": name,
        "dist-tags": { "latest": version },
        "versions": { &version: about },
        "time": { &version: "2020-01-01T00:00:00.000Z" },
    });
    registry.hold(&format!("/{}", name.replace('/', "%2f")), all.to_string());
}

/// It is put together in the site's folder.
pub(super) async fn hold_wheel(registry: &Registry, origin: &str, site: &Site) {
    site.write("word.py", "WORD = 'Hello\\n'");
    site.write("word-1.0.dist-info/METADATA", "Metadata-Version: 2.1\nName: word\nVersion: 1.0\n");
    site.write(
        "word-1.0.dist-info/WHEEL",
        "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    );
    site.write("word-1.0.dist-info/RECORD", "");
    let zip = ["-m", "zipfile", "-c", WHEEL, "word.py", "word-1.0.dist-info"];
    site.start_program(crate::installed::path("PEER_PYTHON"), &zip).finish().await.exits(0);
    registry.hold(&format!("/{WHEEL}"), fs::read(site.folder().join(WHEEL)).unwrap());
    registry.hold("/simple/word/", format!("<a href=\"{origin}/{WHEEL}\">{WHEEL}</a>"));
}

pub(super) const PARENT: &str =
    "<groupId>shop</groupId><artifactId>parent</artifactId><version>1</version>";

pub(super) fn pom(inner: &str) -> String {
    format!(
        "<project><modelVersion>4.0.0</modelVersion>{inner}<packaging>pom</packaging></project>"
    )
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
