use super::*;

fn cargo_test(files: &[(&str, &str)]) -> String {
    detect(&[files, &[("rs/Cargo.toml", "[package]")]].concat()).checks.remove(0)
}

#[test]
fn github_steps_count_in_their_folder_and_through_local_actions() {
    let ci = "on:\n  push:\njobs:\n  a:\n    defaults: { run: { working-directory: rs } }\n    steps:\n      \
              - run: cargo test -F elsewhere\n        working-directory: .\n      - uses: ./.github/actions/a";
    let action = "runs:\n  steps:\n    - run: |\n        cargo test \\\n          -F here # -F no";
    let found = cargo_test(&[(WORKFLOW, ci), (".github/actions/a/action.yml", action)]);
    assert_eq!(found, "cd rs && cargo test --features here");
}

#[test]
fn jobs_and_steps_for_other_purposes_are_no_evidence() {
    let usual = workflow(&["cd rs && cargo test -F x"]);
    assert!(cargo_test(&[(WORKFLOW, &usual)]).ends_with("--features x"));
    assert!(cargo_test(&[(".github/workflows/release.yml", &usual)]).ends_with("cargo test"));
    for (old, new) in [
        (r#"["pull_request"]"#, r#"{"push":{"tags":["v*"]}}"#),
        (r#""steps""#, r#""environment":"live","steps""#),
        (r#""steps""#, r#""runs-on":"windows-latest","steps""#),
        (r#"{"run""#, r#"{"uses":"a/rust-toolchain@nightly"},{"run""#),
        (r#""run""#, r#""if":"matrix.rust == 'nightly'","run""#),
        (r#""run""#, r#""env":{"KEY":"${{ secrets.KEY }}"},"run""#),
        ("-F x", "-F ${{ matrix.features }}"),
    ] {
        assert_eq!(
            cargo_test(&[(WORKFLOW, &usual.replace(old, new))]),
            "cd rs && cargo test",
            "{new}"
        );
    }
}

#[test]
fn gitlab_jobs_inherit_from_templates_and_anchors() {
    let ci = ".enter: &enter\n  - cd rs\n.rust:\n  before_script:\n    - *enter\n\
              a:\n  extends: .rust\n  when: manual\n  script: cargo test -F manual\n\
              b:\n  extends: [.rust]\n  rules: !reference [.rust, rules]\n  script:\n    - cargo test -F usual\n";
    assert_eq!(cargo_test(&[(".gitlab-ci.yml", ci)]), "cd rs && cargo test --features usual");
}
