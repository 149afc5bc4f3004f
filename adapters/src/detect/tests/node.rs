use super::*;

fn checks(scripts: Value) -> Vec<String> {
    detect(&[("package.json", &package(scripts))]).checks
}

#[test]
fn the_lock_file_names_the_manager_and_is_kept() {
    for (file, text, install) in [
        ("README.md", "", "npm install --no-package-lock"),
        ("package-lock.json", "", "npm ci"),
        ("pnpm-lock.yaml", "lockfileVersion: '9.0'", "pnpm install --frozen-lockfile"),
        ("pnpm-workspace.yaml", "", "pnpm install"),
        ("yarn.lock", "", "yarn install --frozen-lockfile --ignore-engines"),
        ("yarn.lock", "__metadata:\n", "PATH=~/yarn-4/bin:$PATH yarn install --immutable"),
        (
            "pnpm-lock.yaml",
            "lockfileVersion: '6.0'",
            "PATH=~/pnpm-8/bin:$PATH pnpm install --frozen-lockfile",
        ),
    ] {
        let found = detect(&[("package.json", "{}"), (file, text)]);
        assert_eq!(found.setup.last().unwrap(), install);
    }
}

#[test]
fn a_pinned_or_missing_manager_is_installed_into_the_home() {
    let pinned = r#"{ "packageManager": "pnpm@9.1.0+sha512.ab", "scripts": { "test": "vitest" } }"#;
    let found = detect(&[("package.json", pinned)]);
    assert_eq!(found.setup[0], "npm install -g --prefix ~/pnpm-9.1.0 pnpm@9.1.0");
    assert_eq!(found.checks, ["PATH=~/pnpm-9.1.0/bin:$PATH pnpm test"]);

    let found = detect_with("npm", &[("package.json", "{}"), ("yarn.lock", "")]);
    assert_eq!(found.setup[0], "npm install -g --prefix ~/yarn-1 yarn@1");

    let berry = ("package.json", r#"{ "packageManager": "yarn@4.5.0" }"#);
    assert_eq!(
        detect(&[berry]).setup[0],
        "npm install -g --prefix ~/yarn-4.5.0 @yarnpkg/cli-dist@4.5.0"
    );
    let found = detect(&[berry, (".yarnrc.yml", "yarnPath: .yarn/4.cjs"), (".yarn/4.cjs", "")]);
    assert_eq!(found.setup[0], "npm install -g --prefix ~/yarn-1 yarn@1");
}

#[test]
fn scripts_that_cannot_be_checks_are_never_taken() {
    for script in [
        "echo \"Error: no test specified\" && exit 1",
        "echo later",
        "jest --watchAll",
        "jest -u",
        "vitest watch",
        "mocha -w",
        "eslint --fix . && jest",
        "cross-env A=1 npx playwright test",
        "docker compose up -d && jest",
        "bun test",
        "npm run inner",
        "run-s in*",
        "concurrently 'npm:inner'",
    ] {
        assert_eq!(checks(json!({ "test": script, "inner": "karma start" })), [""; 0], "{script}");
    }
    for script in ["jest --watchAll=false -w 2", "vitest", "node --test 2>&1 | cat"] {
        assert_eq!(checks(json!({ "test": script })), ["npm test"], "{script}");
    }
}

#[test]
fn the_parts_of_an_unfit_test_script_still_run() {
    let scripts = json!({
        "test": "npm run test:node && npm run test:web && npm run test:cli",
        "test:node": "mocha", "test:web": "karma start", "test:cli": "node cli.js",
    });
    assert_eq!(checks(scripts), ["npm run test:node", "npm run test:cli"]);
    assert_eq!(checks(json!({ "test": "jest --watch", "test:ci": "jest" })), ["npm run test:ci"]);
}

#[test]
fn linters_follow_the_tests_if_their_tools_are_installed_and_they_have_not_run() {
    let scripts = json!({
        "test": "jest", "lint": "eslint --fix .", "lint:check": "eslint .", "typecheck": "tsc",
        "format:check": "prettier --check .",
    });
    assert_eq!(checks(scripts), ["npm test", "npm run lint:check", "npm run typecheck"]);
    let scripts = json!({ "pretest": "npm run lint", "test": "jest", "lint": "eslint ." });
    assert_eq!(checks(scripts), ["npm run pretest && npm test"]);
}

#[test]
fn what_install_scripts_would_do_is_done_explicitly() {
    let scripts = json!({
        "postinstall": "patch-package", "prepare": "husky && npm run build", "build": "tsc", "test": "jest",
    });
    let found = detect(&[("package.json", &package(scripts))]);
    assert_eq!(found.setup[1], "npm run postinstall");
    assert_eq!(found.checks, ["npm run build", "npm test"]);
}

#[test]
fn ci_says_which_scripts_count_and_what_comes_before_them() {
    let scripts = json!({
        "test": "vitest", "test-unit": "vitest --project unit", "build": "tsc", "build:docs": "typedoc",
        "lint": "eslint .", "release": "npm publish",
    });
    let ci = workflow(&[
        "npm ci --legacy-peer-deps",
        "npm run build:docs && npm run build",
        "npm run test-unit",
        "npm run release",
    ]);
    let found =
        detect(&[("package.json", &package(scripts)), ("package-lock.json", ""), (WORKFLOW, &ci)]);
    assert_eq!(found.setup, ["npm ci --legacy-peer-deps"]);
    assert_eq!(found.checks, ["npm run build", "npm run test-unit"]);
}

#[test]
fn a_workspace_builds_and_tests_its_members() {
    let core = r#"{ "main": "dist/a.js", "scripts": { "build": "tsc", "test": "vitest" } }"#;
    let mut files = vec![
        ("package.json", "{}"),
        ("pnpm-workspace.yaml", "packages: ['packages/*', '!packages/old']"),
        ("packages/core/package.json", core),
        ("packages/old/package.json", r#"{ "scripts": { "test": "karma start" } }"#),
    ];
    assert_eq!(detect(&files).checks, ["pnpm -r run build", "pnpm -r run test"]);

    files[0].1 = r#"{ "scripts": { "test": "turbo run test" } }"#;
    assert_eq!(detect(&files).checks, ["pnpm -r run build", "pnpm test"]);

    files.push(("packages/ui/package.json", r#"{ "scripts": { "test": "cypress run" } }"#));
    assert_eq!(detect(&files).checks[1], "pnpm --filter ./packages/core run test");
}

#[test]
fn a_browser_runner_is_recognised_behind_a_script_of_the_projects_own() {
    let manifest = r#"{ "scripts": { "test": "npm run test:unit && npm run test:all",
        "test:unit": "node wrap.js mocha", "test:all": "node wrap.js cross-env A=1 karma start" } }"#;
    assert_eq!(detect(&[("package.json", manifest)]).checks, ["npm run test:unit"]);
}

#[test]
fn bun_runs_the_test_script_or_else_its_own_runner() {
    let scripts =
        json!({ "pretest": "bun build a.ts", "test": "bun test", "lint": "bunx eslint ." });
    let found = detect(&[("package.json", &package(scripts)), ("bun.lock", "")]);
    let bun = "PATH=~/bun-1/bin:$PATH bun";
    assert!(found.setup[0].starts_with("npm install -g --prefix ~/bun-1 bun@1 "));
    assert_eq!(found.setup[1..], [format!("{bun} install --frozen-lockfile")]);
    assert_eq!(found.checks, [format!("{bun} run test"), format!("{bun} run lint")]);

    let mut files = vec![("package.json", "{}"), ("bun.lockb", ""), ("src/a.test.ts", "")];
    let found = detect_with("bun", &files);
    assert_eq!(found.setup, ["bun install --frozen-lockfile"]);
    assert_eq!(found.checks, ["bun test"]);

    files[0].1 = r#"{ "workspaces": ["packages/*"] }"#;
    files.push(("packages/core/package.json", r#"{ "scripts": { "test": "bun test" } }"#));
    assert_eq!(detect(&files).checks, [format!("{bun} run --filter '*' test")]);
    files.push(("packages/ui/package.json", r#"{ "scripts": { "test": "bun test --watch" } }"#));
    assert_eq!(detect(&files).checks, [format!("{bun} run --filter ./packages/core test")]);
}

#[test]
fn a_manifest_with_a_mistake_is_left_for_its_manager_to_explain() {
    let found = detect(&[("package.json", r#"{ "name": "shop", }"#)]);
    assert_eq!(found.setup, ["npm install --no-package-lock"]);
}
