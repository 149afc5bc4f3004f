//! A config as people really write it.

use tollgate_rig::Site;

use crate::{BINARY, repository};

#[tokio::test]
async fn a_mistake_is_named_with_its_line() {
    let site = Site::new(BINARY);
    site.write("bad.md", "{{ abuot }}");
    for (mistake, named) in [
        ("[slack]\nmod = \"http\"", "unknown field `mod`"),
        ("[slack]\nmode = \"sockets\"", "`socket` or `http`"),
        ("[github]\napi_url = \"api.github.com\"", "expected an address"),
        ("[gitlab]\napp_id = 1", "unknown field `app_id`, expected `api_url`"),
        ("\n[githb]", "`repos`, `github`, `gitlab`, `plane`"),
        ("[plane]\nworkspace = \"a b\"", "a workspace's slug"),
        ("\n[plane]", "missing field `workspace`"),
        ("[[repos]]\ntriage.plane = \"A\"\nname = \"a/b\"", "`sweep_limit`, `plane_project`"),
        ("[[repos]]\ntriage.plane_project = \"\"\nname = \"a/b\"", "expected a name"),
        ("[gates]\nexpire_after = \"soon\"", "expected a time"),
        ("[status]\nlisten = \"7878\"", "socket address"),
        ("[[repos]]\nname = \"shop\"", "such as \"acme/shop\""),
        ("[[repos]]\nchecks = \"make\"\nname = \"a/b\"", "expected a list in square brackets"),
        ("[[repos]]\ncommits = \"signed\"\nname = \"a/b\"", "expected a table"),
        ("[[repos]]\nservices = [\"redis\"]\nname = \"a/b\"", "such as { run = \"redis-server\" }"),
        ("[[repos]]\nchannels = [\"#eng\"]\nname = \"a/b\"", "channel's id"),
        ("[[repos]]\napprovers = [\"kim\"]\nname = \"a/b\"", "person's id"),
        ("[[repos]]\nglossary = \"../x.md\"\nname = \"a/b\"", "inside the repository"),
        (
            "[[repos]]\nfix.template = \"bad.md\"\nname = \"a/b\"",
            "It can use: sections, title, about",
        ),
        ("[[repos]]\nfix.template = \"gone.md\"\nname = \"a/b\"", "gone.md cannot be read"),
    ] {
        site.write("tollgate.toml", format!("# Ours\n{mistake}\n"));
        site.run(&["serve"]).await.exits(2).says("tollgate.toml").says("line 3").says(named);
    }
    site.run(&["list", "--config", "gone.toml"]).await.exits(2).says("gone.toml cannot be read");
}

#[tokio::test]
async fn a_missing_secret_is_named_before_anything_starts() {
    let site = Site::new(BINARY);
    for (config, variable) in [
        ("[slack]", "SLACK_BOT_TOKEN"),
        ("[[repos]]\nname = \"a/b\"", "GITHUB_TOKEN"),
        ("[[repos]]\nname = \"a/b/c\"\nforge = \"gitlab\"", "GITLAB_TOKEN"),
        ("[model]\nname = \"m\"", "OPENAI_API_KEY"),
        ("[status]\nlisten = \"192.0.2.1:7878\"", "TOLLGATE_STATUS_TOKEN"),
    ] {
        site.write("tollgate.toml", config);
        site.run(&["serve"]).await.exits(2).says(&format!("{variable} is not set"));
    }
    assert!(!site.data().exists());
}

#[tokio::test]
async fn a_config_saved_on_windows_works_and_its_paths_start_from_its_folder() {
    let site = repository().await;
    site.write("docs/words.md", "# Shipping\n");
    site.write("etc/t.toml", "\u{feff}[[repos]]\r\nname = \"shop\"\r\nforge = \"local\"\r\nclone_url = \"..\"\r\nglossary = \"./docs/words.md\"\r\n");
    let ran = site
        .run_with(&["request", "feat", "Faster shipping", "--config", "etc/t.toml"], "accept\n")
        .await;
    ran.exits(0).shows("Repository: shop").shows("**Shipping**");
}
