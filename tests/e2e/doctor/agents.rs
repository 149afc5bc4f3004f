//! Faults of an agent's key, model or price. The agents here are commands, for which `doctor` makes
//! the call itself. `tests/peers/sandbox/probe.rs` has the real programs.

use tollgate_fakes::agent_model::Provider::{self, *};
use tollgate_fakes::agent_model::{Account, KEY, Model};
use tollgate_rig::{Ran, Site};

use crate::repository;

const NAMED: &str = "model = \"coder\"";

/// Each provider with each API that it has.
const ROUTES: [(Provider, &str); 12] = [
    (Maker, "anthropic"),
    (Maker, "openai"),
    (OpenRouter, "anthropic"),
    (OpenRouter, "openai"),
    (Azure, "openai"),
    (LiteLlm, "anthropic"),
    (LiteLlm, "openai"),
    (Gemini, "openai"),
    (Vllm, "anthropic"),
    (Vllm, "openai"),
    (Ollama, "anthropic"),
    (Ollama, "openai"),
];

struct Team {
    site: Site,
    model: Model,
    api: &'static str,
    base_url: String,
}

impl Team {
    async fn on(provider: Provider, api: &'static str) -> Self {
        let (mut site, model) = (repository().await, Model::start_as(provider).await);
        site.set_env(&format!("{}_API_KEY", api.to_uppercase()), KEY);
        let base_url = format!("{}{}", model.host().origin(), provider.base_path());
        Self { site, model, api, base_url }
    }

    /// `more` goes on from the agent's section.
    async fn doctor(&self, more: &str) -> Ran {
        let (Self { site, api, base_url, .. }, started) =
            (self, self.site.folder().join("started"));
        let config = format!(
            "sandbox.kind = \"none\"\n[agents.default]\nkind = \"command\"\ncommand = [\"touch\", {started:?}]\n\
             api = \"{api}\"\nbase_url = \"{base_url}\"\n{more}"
        );
        site.write("tollgate.toml", config);
        let ran = site.run(&["doctor"]).await;
        assert!(!started.exists(), "the team's program was run");
        ran
    }
}

#[tokio::test]
async fn a_wrong_key_no_credit_and_an_unknown_model_are_told_apart_at_each_provider() {
    for (provider, api) in ROUTES {
        let mut team = Team::on(provider, api).await;
        if provider != Ollama {
            let variable = format!("{}_API_KEY", api.to_uppercase());
            team.site.set_env(&variable, "another-dummy-key");
            team.doctor(NAMED)
                .await
                .exits(1)
                .shows("refused the key")
                .shows(&format!("Check {variable}"));
            team.site.set_env(&variable, KEY);
            team.model.set_account(Account { is_out_of_credit: true, ..Account::default() });
            team.doctor(NAMED).await.exits(1).shows("Add credit");
        }
        team.model.set_account(Account { models: Some(&["coder"]), ..Account::default() });
        team.doctor("model = \"codre\"").await.exits(1).shows("Set `model` under [agents.default]");
        team.doctor(NAMED).await.exits(0).shows("coder answers at 127.0.0.1");
        assert_eq!(team.model.calls().len(), 1, "{provider:?} {api}");
    }
}

#[tokio::test]
async fn a_key_of_the_whole_organisation_needs_its_workspace() {
    let team = Team::on(Maker, "anthropic").await;
    team.model.set_account(Account { workspace: Some("wrkspc_1"), ..Account::default() });
    let remedy = r#"headers = { "anthropic-workspace-id" = "wrkspc_…" }"#;
    team.doctor("").await.exits(1).shows(&format!("Add `{remedy}` under [agents.default]"));
    team.doctor(&remedy.replace('…', "1")).await.exits(0).shows("The call cost $");
}

#[tokio::test]
async fn an_address_that_is_dead_or_lacks_its_path_is_named() {
    let mut team = Team::on(Azure, "openai").await;
    let right = team.base_url.clone();
    // The port is taken, so that no other test gets it, but nothing listens there.
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    team.base_url = format!("http://{}/v1", socket.local_addr().unwrap());
    team.doctor(NAMED)
        .await
        .exits(1)
        .shows("the server is running")
        .shows("`base_url` under [agents.default]");
    team.base_url = team.model.host().origin().into();
    team.doctor(NAMED).await.exits(1).shows("/openai/v1 on Azure");
    team.base_url = right;
    team.doctor(NAMED).await.exits(0);
}

#[tokio::test]
async fn a_gateways_key_may_be_in_the_variable_that_the_gateway_documents() {
    let mut team = Team::on(OpenRouter, "anthropic").await;
    team.base_url = format!("{}/api", team.model.host().origin());
    team.site.set_env("ANTHROPIC_API_KEY", "");
    team.doctor(NAMED).await.exits(1).shows("It was sent none").shows("`key_variable`");
    team.site.set_env("ANTHROPIC_AUTH_TOKEN", KEY);
    let ran = team.doctor(NAMED).await.exits(0).shows("The call cost $0.0123.");
    assert!(!ran.stdout.contains("estimate"), "{ran:?}");
}

#[tokio::test]
async fn one_line_makes_a_local_model_free() {
    let team = Team::on(Ollama, "anthropic").await;
    let (named, line) =
        ("model = \"qwen3:8b\"", r#"prices."qwen3:8b" = { input = 0, output = 0 }"#);
    team.doctor(named).await.exits(0).shows("at a cautious rate").shows(line);
    let ran =
        team.doctor(&format!("{named}\n[model]\n{line}")).await.exits(0).shows("cost $0.0000");
    assert!(!ran.stdout.contains("estimate"), "{ran:?}");
}

#[tokio::test]
async fn a_command_that_names_no_model_is_not_failed_for_the_one_that_was_tried() {
    let team = Team::on(Vllm, "openai").await;
    team.model.set_account(Account { models: Some(&["coder"]), ..Account::default() });
    team.doctor("").await.exits(0).shows("has not refused the key").shows("set `model`");
}
