//! Real toolchains build in the sandbox, and reach a registry only by way of the proxy.

use std::fs;

use serde_json::{Value, json};
use tollgate_fakes::{Registry, Security};
use tollgate_rig::Site;

use super::packages::{PARENT, WHEEL, hold_crate, hold_npm_package, hold_wheel, pom};
use super::{pulls, scripted, shop};
use crate::assert_has;

fn origin(registry: &Registry) -> String {
    format!("http://registry.test:{}", registry.port())
}

/// `sandbox` goes on from `[repos.sandbox]`.
async fn project(
    registry: &Registry,
    files: &[(&str, &str)],
    (setup, checks): (&[&str], &[&str]),
    sandbox: &str,
) -> Site {
    let config = format!(
        "setup = {}\nchecks = {}\n[repos.sandbox]\nhosts = [\"registry.test:{port}\", \"localhost:{port}\"]\n\
         {sandbox}\n[delivery]\nrepair_rounds = 0\n{}",
        json!(setup),
        json!(checks),
        scripted("echo CRITERIA_MET:all"),
        port = registry.port(),
    );
    shop(files, &config).await
}

pub(super) async fn results(site: &Site) -> Vec<Value> {
    site.events("delivery.checked").await[0]["results"].as_array().unwrap().clone()
}

pub(super) async fn passes(site: &Site) {
    let ran = site.run_with(&["deliver", "1"], "approve\n").await;
    assert_eq!(ran.code, Some(0), "{ran:?}\n{:#?}", site.events("delivery.checked").await);
    let results = results(site).await;
    assert!(!results.is_empty() && results.iter().all(|it| it["passed"] == true), "{results:#?}");
    assert_eq!(pulls(site).len(), 1);
}

#[tokio::test]
async fn rust() {
    let registry = Registry::start(Security::Plain).await;
    hold_crate(&registry, &origin(&registry));
    let manifest = "[package]\nname = \"shop\"\nedition = \"2021\"\n[dependencies]\nword = { version = \"1\", registry = \"own\" }\n";
    let test =
        "#[test]\nfn greets() { assert_eq!(include_str!(\"../greeting.txt\"), word::WORD) }\n";
    let files = [("Cargo.toml", manifest), ("src/lib.rs", test)];
    let env = format!("env.CARGO_REGISTRIES_OWN_INDEX = \"sparse+{}/\"", origin(&registry));
    passes(
        &project(&registry, &files, (&["cargo fetch"], &["cargo test --offline --lib"]), &env)
            .await,
    )
    .await;
    assert!(registry.asked().contains(&"/word/1.0.0/download".into()));
}

#[tokio::test]
async fn node_with_install_scripts_only_where_they_are_allowed() {
    for (switch, installed) in [("", "test ! -e"), ("install_scripts = true", "test -e")] {
        let registry = Registry::start(Security::Plain).await;
        hold_npm_package(&registry, &origin(&registry));
        let manifest =
            json!({ "dependencies": { "word": "1.0.0" }, "scripts": { "test": "node test.js" } });
        let test = "require('assert').equal(require('fs').readFileSync('greeting.txt', 'utf8'), require('word').word)";
        let files = [("package.json", &*manifest.to_string()), ("test.js", test)];
        let checks = ["npm test", &format!("{installed} node_modules/word/installed")];
        let sandbox = format!("files = {{ \"~/.npmrc\" = \"npmrc\" }}\n{switch}");
        let site =
            project(&registry, &files, (&["npm install --no-audit"], &checks), &sandbox).await;
        site.write("npmrc", format!("registry={}", origin(&registry)));
        passes(&site).await;
    }
}

#[tokio::test]
async fn python() {
    let registry = Registry::start(Security::Plain).await;
    let test = "import unittest, word\nclass Test(unittest.TestCase):\n    def test(self):\n        self.assertEqual(open('greeting.txt').read(), word.WORD)\n";
    let install = format!(".venv/bin/pip install --no-index {}/{WHEEL}", origin(&registry));
    let commands =
        (&["python3 -m venv .venv", &install][..], &[".venv/bin/python -m unittest test_it"][..]);
    let site = project(&registry, &[("test_it.py", test)], commands, "").await;
    hold_wheel(&registry, &origin(&registry), &site).await;
    passes(&site).await;
}

#[tokio::test]
async fn java_and_maven() {
    let registry = Registry::start(Security::Plain).await;
    let origin = origin(&registry);
    registry.hold("/shop/parent/1/parent-1.pom", pom(PARENT));
    registry.hold("/word", "Hello\n");
    let pom = pom(&format!(
        "<parent>{PARENT}<relativePath/></parent><artifactId>shop</artifactId><repositories><repository>\
         <id>central</id><url>{origin}</url></repository></repositories>"
    ));
    let test = format!(
        "class Test {{ public static void main(String[] none) throws Exception {{
            var word = new String(new java.net.URL(\"{origin}/word\").openStream().readAllBytes());
            assert word.equals(java.nio.file.Files.readString(java.nio.file.Path.of(\"greeting.txt\")));
        }} }}"
    );
    // Maven's own global settings refuse plain HTTP.
    let files = [("pom.xml", &*pom), ("global.xml", "<settings/>"), ("Test.java", &test)];
    let commands =
        (&["mvn -B -gs global.xml validate"][..], &["javac Test.java && java -ea Test"][..]);
    passes(&project(&registry, &files, commands, "").await).await;
    assert!(registry.asked().contains(&"/shop/parent/1/parent-1.pom".into()));
}

#[tokio::test]
async fn a_host_that_is_not_listed_is_blocked_and_named() {
    let registry = Registry::start(Security::Plain).await;
    hold_npm_package(&registry, &origin(&registry));
    let host = format!("unlisted.test:{}", registry.port());
    let install =
        format!("npm install --no-audit --fetch-retries 0 --registry https://{host} word");
    let site = project(&registry, &[("package.json", "{}")], (&[&install], &["true"]), "").await;
    let ran = site.run(&["deliver", "1"]).await.exits(3);
    let shown = ran.stdout.split_whitespace().collect::<Vec<_>>().join(" ");
    assert_has(&shown, &["The set-up fails", &format!("blocked {host}"), "[repos.sandbox]"]);
    assert_eq!(site.events("delivery.setup_failed").await.len(), 1);
    assert!(registry.asked().is_empty());
}

#[tokio::test]
async fn what_the_operator_lets_in_is_there_and_stays_as_it_was() {
    let registry = Registry::start(Security::Plain).await;
    registry.hold("/word", "Hello");
    let local = format!(
        "node -e \"fetch('http://127.0.0.1:{}/word').then(it => process.exit(it.status - 200))\"",
        registry.port()
    );
    let checks = [
        "test \"$(cat .env) $SHOP_TOKEN\" = 'MODE=test dummy-token-of-the-shop'",
        "grep -q tool $SDK/tool && ! touch $SDK/more",
        "test \"$(cat ~/.cache/shop/old ~/.cache/shop/new)\" = \"$(printf 'old\\nmore\\nnew')\"",
        &local,
    ];
    let setup = ["echo more >> ~/.cache/shop/old && echo new > ~/.cache/shop/new"];
    let sdk = tempfile::tempdir().unwrap();
    fs::write(sdk.path().join("tool"), "tool").unwrap();
    let sandbox = format!(
        "files = {{ \".env\" = \"test.env\" }}\nsecrets = [\"SHOP_TOKEN\"]\ncaches = [\"~/.cache/shop\"]\n\
         read_only = [{sdk:?}]\nenv.SDK = {sdk:?}",
        sdk = sdk.path()
    );
    let mut site = project(&registry, &[], (&setup, &checks), &sandbox).await;
    site.set_env("SHOP_TOKEN", "dummy-token-of-the-shop");
    site.write("test.env", "MODE=test");
    site.write("../home/.cache/shop/old", "old\n");
    passes(&site).await;
    let cache = site.folder().join("../home/.cache/shop");
    assert_eq!(fs::read_to_string(cache.join("old")).unwrap(), "old\n");
    assert!(!cache.join("new").exists());
}
