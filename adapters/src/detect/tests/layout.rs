use super::*;

const NODE: &str = r#"{ "scripts": { "test": "jest" } }"#;

#[test]
fn projects_in_subfolders_are_found_and_their_names_quoted() {
    let found = detect(&[
        ("package.json", r#"{ "scripts": { "prepare": "husky" } }"#),
        ("Ann's web/package.json", NODE),
        ("-x/Cargo.toml", "[package]"),
        ("services/api/go.mod", ""),
        ("services/api/a.go", ""),
    ]);
    let tests = [
        "cd ./-x && cargo test",
        r"cd 'Ann'\''s web' && npm test",
        "cd services/api && go test ./...",
    ];
    assert_eq!(found.checks, tests);
    assert_eq!(found.setup.len(), 3);
}

#[test]
fn examples_fixtures_and_other_peoples_code_are_no_projects() {
    for folder in [
        "examples/a",
        "docs",
        "tests/fixtures/a",
        "vendor/a",
        "Third_Party/a",
        ".github/a",
        "node_modules/a",
        "a/b/c/d",
    ] {
        let found = detect(&[(&format!("{folder}/package.json"), NODE)]);
        assert_eq!(found, BuildCommands::default(), "{folder}");
    }
}

#[test]
fn a_project_deep_inside_another_counts_only_if_ci_works_there() {
    let ci = workflow(&["cd editors/code && npm test"]);
    let files = [
        ("Cargo.toml", "[package]"),
        ("web/package.json", NODE),
        ("editors/code/package.json", NODE),
        (WORKFLOW, &ci),
    ];
    assert_eq!(detect(&files[..3]).checks, ["cargo test", "cd web && npm test"]);
    assert_eq!(detect(&files).checks[2], "cd editors/code && npm test");
}

#[test]
fn the_number_of_projects_is_limited() {
    let paths = Vec::from_iter((0..500).map(|n| format!("p{n}/package.json")));
    let files = Vec::from_iter(paths.iter().map(|path| (path.as_str(), NODE)));
    assert_eq!(detect(&files).checks.len(), crate::detect::MAX_PROJECTS);
}
