//! `doctor` starts the real agents, against each provider and each fault.

use tollgate_rig::{Ran, Site};

use super::model::{Account, KEY, Model, Provider};
use super::{configure, shop};

/// `more` goes on from the agent's section.
async fn doctor(site: &Site, kind: &str, base_url: &str, more: &str) -> Ran {
    configure(
        site,
        &format!("[agents.default]\nkind = \"{kind}\"\nbase_url = \"{base_url}\"\n{more}"),
    );
    site.run(&["doctor"]).await
}

async fn setting(provider: Provider) -> (Site, Model, String) {
    let (mut site, model) = (shop(&[], "").await, Model::start_as(provider).await);
    site.set_env("ANTHROPIC_API_KEY", KEY);
    site.set_env("OPENAI_API_KEY", KEY);
    let base_url = format!("{}{}", model.host().origin(), provider.base_path());
    (site, model, base_url)
}

#[tokio::test]
async fn it_learns_the_name_that_an_alias_stands_for_with_one_call() {
    let (site, model, url) = setting(Provider::Maker).await;
    let ran = doctor(&site, "claude", &url, "model = \"sonnet\"").await.exits(0);
    let ran = ran.shows("claude-sonnet-5-6 answers at 127.0.0.1. The call cost $0.0030.");
    assert!(!ran.stdout.contains("warning  Agent") && model.calls().len() == 1, "{ran:?}");
}

#[tokio::test]
async fn each_fault_fails_with_a_remedy_that_works() {
    for (kind, variable) in [("claude", "ANTHROPIC_API_KEY"), ("codex", "OPENAI_API_KEY")] {
        let (mut site, model, url) = setting(Provider::Maker).await;
        site.set_env(variable, "another-dummy-key");
        doctor(&site, kind, &url, "").await.exits(1).shows(&format!("(401). Check {variable}"));
        site.set_env(variable, KEY);

        model.set_account(Account { is_out_of_credit: true, ..Account::default() });
        doctor(&site, kind, &url, "").await.exits(1).shows("Add credit");
        model.set_account(Account::default());

        // The port is taken, so that no other test gets it, but nothing listens there.
        let socket = tokio::net::TcpSocket::new_v4().unwrap();
        socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
        let nowhere = format!("http://{}/v1", socket.local_addr().unwrap());
        doctor(&site, kind, &nowhere, "")
            .await
            .exits(1)
            .shows("could not be reached")
            .shows("`base_url` under [agents.default]");
        doctor(&site, kind, &url, "").await.exits(0);

        model.set_account(Account { models: Some(&["house"]), ..Account::default() });
        doctor(&site, kind, &url, "").await.exits(1).shows("Set `model` under [agents.default]");
        doctor(&site, kind, &url, "model = \"house\"")
            .await
            .exits(0)
            .shows("The price of `house` is unknown");
    }
}

#[tokio::test]
async fn a_key_of_the_whole_organisation_needs_its_workspace() {
    let (site, model, url) = setting(Provider::Maker).await;
    model.set_account(Account { workspace: Some("wrkspc_1"), ..Account::default() });
    let remedy = r#"headers = { "anthropic-workspace-id" = "wrkspc_…" }"#;
    doctor(&site, "claude", &url, "").await.exits(1).shows(remedy);
    doctor(&site, "claude", &url, &remedy.replace('…', "1")).await.exits(0);
}

#[tokio::test]
async fn each_agent_works_with_each_provider_that_has_its_api() {
    use Provider::*;
    for provider in [OpenRouter, Azure, LiteLlm, Gemini, Vllm, Ollama] {
        let (site, model, url) = setting(provider).await;
        model.set_account(Account { models: Some(&["team/coder"]), ..Account::default() });
        for kind in ["claude", "codex"] {
            let ran = doctor(&site, kind, &url, "model = \"team/coder\"").await;
            match (provider, kind) {
                (Gemini, _) | (Azure, "claude") => ran.exits(1).shows("put LiteLLM in between"),
                (OpenRouter, _) => ran.exits(0).shows("The call cost $0.0123."),
                _ => ran.exits(0).shows("team/coder answers"),
            };
        }
    }
}
