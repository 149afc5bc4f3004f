//! Real package managers, with their default registries and no settings. Those registries are a
//! fake on loopback, to which the network's proxy leads.

use serde_json::json;
use tollgate_fakes::{Proxy, Registry, Security};
use tollgate_rig::Site;

use super::packages::{PARENT, hold_crate, hold_npm_package, hold_wheel, pom};
use super::projects::passes;
use super::{scripted, shop};
use crate::installed;

const NPM: &str = "https://registry.npmjs.org";
const USES_WORD: &str = "node -e \"process.exit(require('word').word === 'Hello\\n' ? 0 : 1)\"";

struct Project {
    site: Site,
    registry: Registry,
    _proxy: Proxy,
}

/// `agent` is what the agent does after its change.
async fn project(files: &[(&str, &str)], checks: &[&str], agent: &str) -> Project {
    let (registry, _proxy) = (Registry::start(Security::Trusted).await, Proxy::start().await);
    registry.publish(&_proxy);
    let tools = ["PEER_PACKAGE_MANAGERS", "PEER_YARN_BERRY"].map(installed::path);
    let config = format!(
        "checks = {}\n[repos.sandbox]\npublic_registries = true\nread_only = {tools:?}\n\
         env.MANAGERS = {:?}\nenv.BERRY = {:?}\n[delivery]\nrepair_rounds = 0\n{}",
        json!(checks),
        tools[0],
        tools[1],
        scripted(&format!("{agent}\necho CRITERIA_MET:all")),
    );
    let mut site = shop(files, &config).await;
    site.set_env("HTTPS_PROXY", &_proxy.url());
    Project { site, registry, _proxy }
}

async fn node_project(checks: &[&str], agent: &str) -> Project {
    let manifest =
        json!({ "name": "shop", "version": "1.0.0", "dependencies": { "word": "1.0.0" } });
    let project = project(&[("package.json", &manifest.to_string())], checks, agent).await;
    hold_npm_package(&project.registry, NPM);
    project
}

#[tokio::test]
async fn npm_pnpm_and_both_yarns() {
    let berry = "node $BERRY/@yarnpkg/cli-dist/bin/yarn.js";
    let installs = [
        format!("npm install && grep {NPM}/word/-/ package-lock.json"),
        "node $MANAGERS/pnpm-10/bin/pnpm.cjs install && ! grep 127.0.0.1 pnpm-lock.yaml".into(),
        "$MANAGERS/@pnpm/exe.linux-*64/pnpm install && ! grep 127.0.0.1 pnpm-lock.yaml".into(),
        "node $MANAGERS/yarn/bin/yarn.js install && grep 'resolved \"https://registry' yarn.lock"
            .into(),
        format!(
            "YARN_NODE_LINKER=node-modules YARN_ENABLE_TELEMETRY=0 {berry} install --no-immutable"
        ),
    ];
    let afresh = |install| {
        format!(
            "mkdir /tmp/it && cp package.json /tmp/it && cd /tmp/it && {install} && {USES_WORD}"
        )
    };
    let checks = installs.map(afresh);
    let Project { site, registry, _proxy } =
        node_project(&checks.each_ref().map(String::as_str), "").await;
    passes(&site).await;
    assert_eq!(registry.asked().iter().filter(|path| path.ends_with(".tgz")).count(), checks.len());
}

#[tokio::test]
async fn pip_and_uv() {
    let manifest = "[project]\nname = \"shop\"\nversion = \"1\"\ndependencies = [\"word\"]\n";
    let checks = [
        "python3 -m venv /tmp/venv && /tmp/venv/bin/pip install word && /tmp/venv/bin/python -c 'import word'",
        "uv run python -c 'import word' && grep https://files.pythonhosted.org/ uv.lock",
    ];
    let Project { site, registry, _proxy } =
        project(&[("pyproject.toml", manifest)], &checks, "").await;
    hold_wheel(&registry, "https://files.pythonhosted.org", &site).await;
    passes(&site).await;
}

#[tokio::test]
async fn cargo() {
    let manifest = "[package]\nname = \"shop\"\nedition = \"2021\"\n[dependencies]\nword = \"1\"\n";
    let files = [("Cargo.toml", manifest), ("src/lib.rs", "pub use word::WORD;\n")];
    let checks = ["cargo check && grep crates.io-index Cargo.lock"];
    let Project { site, registry, _proxy } = project(&files, &checks, "").await;
    hold_crate(&registry, "https://static.crates.io");
    passes(&site).await;
}

#[tokio::test]
async fn maven_and_gradle() {
    let maven =
        pom(&format!("<parent>{PARENT}<relativePath/></parent><artifactId>shop</artifactId>"));
    let gradle = "repositories { mavenCentral() }\nconfigurations { words }\n\
                  dependencies { words 'shop:word:1@txt' }\n\
                  assert configurations.words.singleFile.text == 'Hello'\n";
    let files = [("pom.xml", &*maven), ("build.gradle", gradle), ("settings.gradle", "")];
    let checks = ["mvn -B validate", "gradle --no-daemon help"];
    let Project { site, registry, _proxy } = project(&files, &checks, "").await;
    registry.hold("/maven2/shop/parent/1/parent-1.pom", pom(PARENT));
    registry.hold("/maven2/shop/word/1/word-1.pom", pom(&PARENT.replace("parent", "word")));
    registry.hold("/maven2/shop/word/1/word-1.txt", "Hello");
    passes(&site).await;
}

#[tokio::test]
async fn go_with_a_large_module_and_without_a_way_to_send_data_out() {
    const MODULE: &str = "origin.test/Word@v1.0.0";
    const PATH: &str = "/origin.test/!word/@v/v1.0.0";
    let files = [
        ("go.mod", "module shop\ngo 1.21\nrequire origin.test/Word v1.0.0\n"),
        (
            "main.go",
            "package main\nimport \"origin.test/Word\"\nvar _ = word.Word\nfunc main() {}\n",
        ),
    ];
    let checks = [
        // The fake cannot sign as the checksum database does, so Go has to refuse this first try.
        "! go mod download origin.test/Word",
        "GOSUMDB=off go mod tidy && go list -deps | grep origin.test/Word",
        "! go get origin.test/the-code",
    ];
    let Project { mut site, registry, _proxy } = project(&files, &checks, "").await;
    site.set_env("PATH", &format!("{}:{}", installed::path("PEER_GO"), site.env["PATH"]));
    let (manifest, source) = (format!("{MODULE}/go.mod"), format!("{MODULE}/word.go"));
    site.write(&manifest, "module origin.test/Word\n");
    site.write(&source, "package word\nconst Word = \"Hello\"\n");
    let zip = "import sys, zipfile\nwith zipfile.ZipFile('word.zip', 'w') as it:\n  \
               for name in sys.argv[1:]: it.write(name)";
    site.start_program(installed::path("PEER_PYTHON"), &["-c", zip, &manifest, &source])
        .finish()
        .await
        .exits(0);
    registry
        .hold_large(&format!("{PATH}.zip"), std::fs::read(site.folder().join("word.zip")).unwrap());
    registry.hold(&format!("{PATH}.mod"), "module origin.test/Word\n");
    registry.hold(&format!("{PATH}.info"), json!({ "Version": "v1.0.0" }).to_string());
    registry.hold("/lookup/origin.test/!word@v1.0.0", "not signed");
    passes(&site).await;
    assert!(registry.asked().iter().any(|path| path.starts_with("/lookup/")));
    assert_eq!(registry.origins_asked(), [""; 0]);
}

#[tokio::test]
async fn corepack_gets_the_package_manager_that_the_manifest_names() {
    let manifest = json!({ "packageManager": "yarn@4.1.0" }).to_string();
    let checks = ["test \"$(corepack yarn)\" = 'Yarn of the fake' && git diff --exit-code"];
    let Project { site, registry, _proxy } =
        project(&[("package.json", &manifest)], &checks, "").await;
    registry.hold("/4.1.0/packages/yarnpkg-cli/bin/yarn.js", "console.log('Yarn of the fake')");
    passes(&site).await;
}

#[tokio::test]
async fn an_agent_cannot_publish_with_a_token_of_its_own() {
    let publish = "echo //registry.npmjs.org/:_authToken=npm_of-the-agent > ~/.npmrc\n\
                   npm view word version || exit 1\n\
                   npm publish --fetch-retries 0 2>&1 | grep E403 || exit 1";
    let Project { site, registry, _proxy } = node_project(&["true"], publish).await;
    passes(&site).await;
    let requests = registry.requests();
    assert!(!requests.is_empty() && requests.iter().all(|it| it.method() == "GET"), "{requests:?}");
    assert!(!format!("{requests:?}").contains("of-the-agent"));
}

#[tokio::test]
async fn dep_audit_files_what_the_registry_knows() {
    let word = json!({ "version": "1.0.0", "resolved": format!("{NPM}/word/-/word-1.0.0.tgz") });
    let root = json!({ "dependencies": { "word": "1.0.0" } });
    let lock = json!({ "lockfileVersion": 3, "packages": { "": root, "node_modules/word": word } });
    let files = [("package.json", &*root.to_string()), ("package-lock.json", &*lock.to_string())];
    let Project { site, registry, _proxy } = project(&files, &[], "").await;
    hold_npm_package(&registry, NPM);
    let advisory = json!({ "id": 1, "title": "It is rude", "severity": "high", "vulnerable_versions": "*", "url": NPM });
    registry.hold("/-/npm/v1/security/advisories/bulk", json!({ "word": [advisory] }).to_string());
    let config = std::fs::read_to_string(site.folder().join("tollgate.toml")).unwrap();
    site.write("tollgate.toml", config + "[pipelines.dep_audit]\nenabled = true\n");
    site.run(&["pipeline", "run", "dep_audit"]).await.exits(0);
    assert!(site.local_issues()[1].contains("It is rude"), "{:?}", site.local_issues());
}
