//! The commands around a workflow: setting up, checking and looking.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};
use tollgate_fakes::slack::CHANNEL;
use tollgate_rig::{Setup, Site};

use crate::{BINARY, assert_has, repository, unserved, usual};

#[tokio::test]
async fn init_writes_a_valid_config_and_a_manifest_that_follows_it() {
    let site = repository().await;
    site.git(&["remote", "add", "origin", "git@github.com:acme/shop.git"]).await;
    site.run(&["init"]).await.exits(0).shows("New GitHub App").shows("SLACK_APP_TOKEN");
    let read = |name| fs::read_to_string(site.folder().join(name)).unwrap();
    assert_has(&read("tollgate.toml"), &["name = \"acme/shop\"", "forge = \"github\""]);
    site.run(&["list"]).await.exits(0);

    let edited =
        read("tollgate.toml").replace("# [slack.commands]", "[slack.commands]\ndrop = \"abandon\"");
    site.write("tollgate.toml", &edited);
    site.run(&["init"]).await.exits(0).shows("Kept tollgate.toml");
    let manifest: Value = serde_json::from_str(&read("slack-manifest.json")).unwrap();
    assert_eq!(manifest["features"]["slash_commands"][4]["command"], "/abandon");
    assert_eq!(
        (&manifest["settings"]["socket_mode_enabled"], read("tollgate.toml")),
        (&json!(true), edited)
    );

    site.run(&["init", "--config", "http/t.toml", "--public-url", "https://bot.example"])
        .await
        .exits(0);
    assert_has(&read("http/slack-manifest.json"), &["https://bot.example/slack/interactions"]);
}

#[tokio::test]
async fn init_names_a_model_of_the_provider_whose_key_is_set() {
    for (keys, model) in [
        (&[][..], "gpt-"),
        (&["ANTHROPIC_API_KEY"], "claude-"),
        (&["ANTHROPIC_API_KEY", "OPENAI_API_KEY"], "gpt-"),
        (&["OPENROUTER_API_KEY"], "anthropic/"),
        (&["GEMINI_API_KEY"], "gemini-"),
    ] {
        let mut site = repository().await;
        keys.iter().for_each(|key| site.set_env(key, "dummy"));
        site.run(&["init"]).await.exits(0);
        let config = fs::read_to_string(site.folder().join("tollgate.toml")).unwrap();
        assert_has(&config, &[&format!("\nname = \"{model}")]);
    }
}

#[tokio::test]
async fn doctor_warns_of_a_personal_token_and_once_of_a_missing_type() {
    let world =
        unserved(Setup { more: "[[repos]]\nname = \"acme/app\"", ..Setup::default() }).await;
    world.github.repo("acme/app");
    world.slack.set_usergroup("S0LEADS", &[]);
    let ran = world
        .site
        .run(&["doctor"])
        .await
        .exits(0)
        .shows("author of every issue and PR")
        .shows("answers to a schema")
        .shows("takes tools");
    assert_eq!(ran.stdout.matches("Refactor (acme)").count(), 1);
    world.quiet().await;
}

#[tokio::test]
async fn doctor_names_each_remedy() {
    let mut world = unserved(Setup { enterprise_app: true, ..Setup::default() }).await;
    world.slack.set_member(CHANNEL, false);
    world.slack.set_scopes(&["chat:write", "channels:read", "usergroups:read"]);
    world.repo.set_app_installed(false);
    world.site.set_env("OPENAI_API_KEY", "wrong");
    world.site.set_env("SLACK_APP_TOKEN", "xapp-wrong");
    let findings = world.site.run(&["doctor", "--json"]).await.exits(1).json();
    let failures: Value = findings
        .as_array()
        .unwrap()
        .iter()
        .filter(|found| found["level"] == "failure")
        .cloned()
        .collect();
    let remedies = [
        "/invite @tollgate",
        "files:write",
        "not installed on acme/shop",
        "OPENAI_API_KEY",
        "SLACK_APP_TOKEN",
        "S0LEADS",
    ];
    assert_has(&failures.to_string(), &remedies);
}

#[tokio::test]
async fn list_replay_export_and_cancel_work_while_serving() {
    let world = usual().await;
    world.request("feat").await;
    world.draft(1).await;
    let (site, id) = (&world.site, world.site.latest_id().await);
    site.run(&["list"])
        .await
        .exits(0)
        .shows(&id)
        .shows("waiting")
        .shows("feat: Export orders as CSV");
    site.run(&["retry", &id]).await.exits(1).says("nothing to retry");
    site.run(&["cancel", &id]).await.exits(0);
    world.quiet().await;
    site.run(&["cancel", &id]).await.exits(1).says("already cancelled");
    site.run(&["replay", &id[..8]])
        .await
        .exits(0)
        .shows("revision 1, sha256")
        .shows("$0.0004")
        .shows("cancelled by dev");
    assert_eq!(
        site.run(&["replay", &id, "--json"]).await.json()[0]["events"][0]["name"],
        "run.started"
    );
    site.run(&["replay", "ffffffff"]).await.exits(1).says("No workflow");

    let export = site.run(&["export"]).await.exits(0).shows("Carts and orders.").stdout;
    assert!(export.starts_with("{\"tollgate_export\":2}\n"));
    let last: Value = export.lines().last().unwrap().parse().unwrap();
    assert_eq!(last["end"], export.lines().count() - 2);
}

#[tokio::test]
async fn a_locked_data_folder_is_named_and_only_its_owner_can_enter() {
    let world = usual().await;
    let pid = world.serving.as_ref().unwrap().pid();
    world
        .site
        .run(&["serve"])
        .await
        .exits(1)
        .says(&format!("locked by another `tollgate serve` (process {pid})"));
    for folder in ["log", "run"] {
        assert_eq!(
            fs::metadata(world.site.data().join(folder)).unwrap().permissions().mode() & 0o077,
            0
        );
    }
    world.request("feat").await;
    world.draft(1).await;
}

#[tokio::test]
async fn a_data_folder_may_have_a_long_path_but_not_be_a_file() {
    let site = repository().await;
    site.run(&["list", "--data", &"deep/".repeat(30)]).await.exits(0);
    site.run(&["list", "--data", "ENCYCLOPEDIA.md"]).await.exits(1).says("data folder");
}

#[tokio::test]
async fn eval_similar_searches_only_earlier_issues() {
    let site = Site::new(BINARY);
    let cases = [
        json!({ "number": 1, "title": "Login times out", "body": "" }),
        json!({ "number": 2, "title": "Checkout crashes with a coupon", "body": "" }),
        json!({ "number": 3, "title": "Coupons crash the checkout", "body": "", "duplicate_of": [2] }),
        json!({ "number": 4, "title": "Nothing alike", "body": "", "duplicate_of": [1] }),
    ];
    site.write("cases.jsonl", cases.map(|case| format!("{case}\n")).concat());
    let scores = site.run(&["eval", "similar", "cases.jsonl", "--json"]).await.exits(0).json();
    assert_eq!(scores, json!({ "queries": 2, "hits": { "1": 1, "5": 1, "10": 1, "20": 1 } }));
    site.run(&["eval", "similar", "cases.jsonl"]).await.exits(0).shows("recall at 20: 1 of 2");
    site.write("cases.jsonl", "{\"number\": 1}");
    site.run(&["eval", "similar", "cases.jsonl"]).await.exits(1).says("line 1");
}

#[tokio::test]
async fn doctor_checks_the_key_for_plane() {
    let plane = tollgate_fakes::Plane::start().await;
    let more = format!("[plane]\napi_url = \"{}/api/v1/\"\nworkspace = \"acme\"", plane.url());
    let mut world = unserved(Setup { more: more.leak(), ..Setup::default() }).await;
    world.slack.set_usergroup("S0LEADS", &[]);
    world.site.run(&["doctor"]).await.exits(1).shows("PLANE_API_KEY is not set");
    world.site.set_env("PLANE_API_KEY", plane.key());
    world.site.run(&["doctor"]).await.exits(0).shows("Plane: The key is tollgate's");
    plane.revoke_key();
    world.site.run(&["doctor"]).await.exits(1).shows("Renew PLANE_API_KEY");
}

#[tokio::test]
async fn bash_completes_the_commands() {
    let site = tollgate_rig::Site::new(crate::BINARY);
    let completions = site.run(&["completions", "bash"]).await.exits(0).stdout;
    assert!(!completions.contains("warden"));
    site.write("tollgate.bash", completions);
    let script = ". ./tollgate.bash; COMP_WORDS=(tollgate pipeline ch); COMP_CWORD=2; \
                  _tollgate tollgate ch pipeline; echo $COMPREPLY";
    assert_eq!(
        site.start_program("bash", &["-c", script]).finish().await.exits(0).stdout,
        "check\n"
    );
}
