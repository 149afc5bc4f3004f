use serde_json::json;

use super::Project;
use crate::installed;
use crate::sandbox::packages::{hold_installed_package, hold_npm_package};

const NPM: &str = "https://registry.npmjs.org";
const TEST: &str = "require('assert').equal(require('fs').readFileSync('greeting.txt', 'utf8'), require('word').word)";

/// The machine lacks this manager, so the registry has it.
fn hold_manager(project: &Project, variable: &str, name: &str) {
    let folder = format!("{}/{name}", installed::path(variable));
    hold_installed_package(&project.registry, NPM, &folder);
}

#[tokio::test]
async fn npm_with_a_step_before_the_tests() {
    let scripts = json!({ "pretest": "cp test.js built.js", "test": "node built.js" });
    let manifest = json!({ "dependencies": { "word": "1.0.0" }, "scripts": scripts });
    let project =
        Project::with(&[("package.json", &manifest.to_string()), ("test.js", TEST)]).await;
    hold_npm_package(&project.registry, NPM);
    let lock = "npm_config_cafile=$SSL_CERT_FILE npm install --package-lock-only --no-audit";
    project.lock("package-lock.json", lock).await;
    project.passes(&["npm run pretest && npm test"]).await;
}

#[tokio::test]
async fn a_pnpm_workspace_whose_members_need_each_other_built() {
    // A store in the tree would be found by the project's linters.
    let test = "test ! -e .pnpm-store && pnpm -r test";
    let root = json!({ "packageManager": "pnpm@10.34.10", "scripts": { "test": test } });
    let core = json!({
        "name": "core", "version": "1.0.0", "main": "built.js",
        "dependencies": { "word": "1.0.0" }, "scripts": { "build": "cp source.js built.js" },
    });
    let app =
        json!({ "dependencies": { "core": "workspace:*" }, "scripts": { "test": "node test.js" } });
    let project = Project::with(&[
        ("package.json", &root.to_string()),
        ("pnpm-workspace.yaml", "packages:\n  - packages/*\n"),
        ("packages/core/package.json", &core.to_string()),
        ("packages/core/source.js", "module.exports = require('word')"),
        ("packages/app/package.json", &app.to_string()),
        (
            "packages/app/test.js",
            &TEST.replace("'word'", "'core'").replace("greeting", "../../greeting"),
        ),
    ])
    .await;
    hold_npm_package(&project.registry, NPM);
    hold_manager(&project, "PEER_PACKAGE_MANAGERS", "pnpm-10");
    let pnpm = format!("node {}/pnpm-10/bin/pnpm.cjs", installed::path("PEER_PACKAGE_MANAGERS"));
    let lock = format!("npm_config_cafile=$SSL_CERT_FILE {pnpm} install --lockfile-only");
    project.lock("pnpm-lock.yaml", &lock).await;
    let pnpm = "PATH=~/pnpm-10.34.10/bin:$PATH pnpm";
    project.passes(&[&format!("{pnpm} -r run build"), &format!("{pnpm} test")]).await;
}

async fn yarn(version: &str, variable: &str, package: &str) {
    let manifest = json!({
        "packageManager": format!("yarn@{version}"),
        "dependencies": { "word": "1.0.0" },
        "scripts": { "test": "yarn run inner", "inner": "node test.js" },
    });
    let test = TEST.replace("greeting", "../greeting");
    let files = [("the web/package.json", &*manifest.to_string()), ("the web/test.js", &test)];
    let project = Project::with(&files).await;
    hold_npm_package(&project.registry, NPM);
    hold_manager(&project, variable, package);
    project.passes(&[&format!("cd 'the web' && PATH=~/yarn-{version}/bin:$PATH yarn test")]).await;
}

#[tokio::test]
async fn classic_yarn_in_a_subfolder() {
    yarn("1.22.22", "PEER_PACKAGE_MANAGERS", "yarn").await;
}

#[tokio::test]
async fn yarn_berry_in_a_subfolder() {
    yarn("4.19.0", "PEER_YARN_BERRY", "@yarnpkg/cli-dist").await;
}

#[tokio::test]
async fn bun_with_its_own_test_runner_and_no_install_scripts() {
    let manifest = json!({
        "packageManager": "bun@1.5.0",
        "dependencies": { "word": "1.0.0" },
        "scripts": { "postinstall": "exit 1" },
    });
    let test = format!("require('bun:test').test('greets', () => {TEST})");
    let project =
        Project::with(&[("package.json", &manifest.to_string()), ("a.test.js", &test)]).await;
    hold_npm_package(&project.registry, NPM);
    hold_manager(&project, "PEER_BUN", "bun");
    // The program itself is in a package for this platform.
    for package in std::fs::read_dir(format!("{}/@oven", installed::path("PEER_BUN"))).unwrap() {
        hold_installed_package(&project.registry, NPM, package.unwrap().path().to_str().unwrap());
    }
    project.passes(&["PATH=~/bun-1.5.0/bin:$PATH bun test"]).await;
}
