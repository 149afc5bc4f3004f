//! The commands that Tollgate proposes come from a commit, whatever the files beside it say.

use tollgate_rig::Site;

use crate::{BINARY, assert_has};

const UNCOMMITTED: &str = r#"{ "scripts": { "test:unit": "jest" } }"#;

#[tokio::test]
async fn init_reads_the_commit_as_people_save_its_files() {
    let site = Site::new(BINARY);
    site.commit(&[
        ("web/package.json", "\u{feff}{\r\n  \"scripts\": { \"test\": \"node --test\" }\r\n}\r\n"),
        ("web/package-lock.json", "{}"),
        ("examples/hello/Cargo.toml", "[package]"),
    ])
    .await;
    site.write("web/package.json", UNCOMMITTED);
    site.run(&["init"]).await.exits(0);

    let config = std::fs::read_to_string(site.folder().join("tollgate.toml")).unwrap();
    let repo = &toml::from_str::<serde_json::Value>(&config).unwrap()["repos"][0];
    assert_eq!(repo["setup"], serde_json::json!(["cd web && npm ci"]));
    assert_eq!(repo["checks"], serde_json::json!(["cd web && npm test"]));
}

#[tokio::test]
async fn a_plan_shows_the_commands_of_the_base_and_not_those_of_the_agent() {
    let site = Site::new(BINARY);
    site.commit(&[("Makefile", "check:\n\t./shop --check\n")]).await;
    let agent = r"printf 'test:\n\t./other\n' > Makefile
        printf '# Summary\nGreet.\n\n# Files to change\n- `a`\n\n# Acceptance criteria\n- It greets\n' > .workspace/plan.md";
    let config = format!(
        "sandbox.kind = 'none'\n[[repos]]\nname = 'shop'\nforge = 'local'\n\
         [agents.default]\nkind = 'command'\ncommand = ['sh', '-c', '''{agent}\n''']\n"
    );
    site.write("tollgate.toml", config);
    site.run_with(&["request", "feat", "Greet the customer"], "accept\n").await.exits(0);

    let shown = site.run(&["deliver", "1"]).await.stdout;
    assert_has(&shown, &["Greet.", "make check"]);
    assert!(!shown.contains("make test"), "{shown}");
}
