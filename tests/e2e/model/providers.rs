//! A team that has the key of only one provider.

use serde_json::json;
use tollgate_fakes::Model;
use tollgate_fakes::model::{API_KEY, COMMENTARY, Flavour, MODEL, Reply, SIGNATURE, THOUGHT};
use tollgate_fakes::slack::{CHANNEL, Message, REQUESTER};
use tollgate_rig::{Setup, World, replies};

use crate::{assert_has, repository, unserved};

pub(crate) fn key_variable(flavour: Flavour) -> &'static str {
    match flavour {
        Flavour::Anthropic => "ANTHROPIC_API_KEY",
        Flavour::OpenRouter => "OPENROUTER_API_KEY",
        Flavour::Gemini => "GEMINI_API_KEY",
        Flavour::Azure => "AZURE_OPENAI_API_KEY",
        Flavour::OpenAi | Flavour::LiteLlm | Flavour::Vllm | Flavour::Ollama => "OPENAI_API_KEY",
    }
}

/// It is not served yet. A fake's address tells no provider, so the config has to name that.
pub(crate) async fn world_of(flavour: Flavour) -> World {
    let mut world = unserved(Setup::default()).await;
    world.slack.set_usergroup("S0LEADS", &[]);
    let model = Model::start_as(flavour).await;
    replies::script(&model);
    let address = |model: &Model| format!("base_url = \"{}\"", model.base_url());
    let server = match flavour {
        Flavour::Anthropic => {
            world.site.set_env("ANTHROPIC_BASE_URL", &model.base_url());
            String::new()
        }
        Flavour::LiteLlm | Flavour::Vllm => address(&model),
        _ => format!("provider = '{}'\n{}", format!("{flavour:?}").to_lowercase(), address(&model)),
    };
    world.reconfigure(&address(&world.model), &server);
    world.reconfigure(&format!("name = \"{MODEL}\""), &format!("name = \"{}\"", flavour.model()));
    world.site.env.remove("OPENAI_API_KEY");
    if flavour != Flavour::Ollama {
        world.site.set_env(key_variable(flavour), API_KEY);
    }
    world.model = model;
    world
}

#[tokio::test]
async fn each_provider_drafts_and_gets_its_reasoning_back_after_a_crash() {
    for flavour in Flavour::ALL {
        let mut world = world_of(flavour).await;
        world.serve().await;
        world.request("feat").await;
        world.choose("accept").await;
        world.issue().await;

        world.model.once("", Reply::call("read_issue", json!({ "repo": "", "number": 1 })));
        world.model.always("", "It is about the export.");
        let second_round = world.model.on("POST /*").containing("Requested by").act_then_hold();
        let root = world.slack.plant(Message::typed(REQUESTER, CHANNEL, "About the issue"));
        world.slack.mention_under(REQUESTER, &root, "What is it about?").await;
        second_round.arrived().await;
        world.crash().await;
        let answer = world.message("It is about the export.").await.text();
        assert!(!answer.contains(THOUGHT) && !answer.contains(COMMENTARY), "{answer}");

        let [_, before, after] = &world.model.requests("")[..] else { panic!("{flavour:?}") };
        assert_eq!(before.raw, after.raw);
        let has_reasoning = after.raw.contains(SIGNATURE) || after.raw.contains(THOUGHT);
        assert_eq!(has_reasoning, flavour != Flavour::Azure, "{flavour:?}");
        world.quiet().await;
    }
}

#[tokio::test]
async fn a_reply_over_a_limit_that_the_server_was_only_told_of_is_repaired() {
    let mut world = world_of(Flavour::Anthropic).await;
    world.model.once("feat_spec", replies::with(replies::feat(), "use_cases", ["One."; 21]));
    world.serve().await;
    world.request("feat").await;
    world.draft(1).await;
    let repair = world.model.requests("feat_spec").remove(1);
    assert_has(&repair.raw, &["At most 20 items.", "use_cases has more than 20 items"]);
}

#[tokio::test]
async fn at_a_terminal_the_models_name_picks_the_provider_and_its_key() {
    let (mut site, model) = (repository().await, Model::start_as(Flavour::Anthropic).await);
    let request = |name| ["request", "feat", "Export orders as CSV", "--model", name];
    for flavour in [Flavour::OpenAi, Flavour::Anthropic, Flavour::Gemini, Flavour::OpenRouter] {
        let missing = format!("{} is not set", key_variable(flavour));
        site.run(&request(flavour.model())).await.exits(2).says(&missing);
    }
    replies::script(&model);
    let claude = Flavour::Anthropic.model();
    site.set_env("ANTHROPIC_BASE_URL", &model.base_url());
    site.set_env("ANTHROPIC_API_KEY", API_KEY);
    site.run(&request(MODEL)).await.exits(2).says("OPENAI_API_KEY is not set");
    site.run(&request(claude)).await.exits(3);
    // This process is told no name, and still finds the request's server.
    site.run_with(&["resume"], "revise Shorter\naccept\n").await.exits(0).shows("Revision 2");

    let records = site.records().await;
    let call = records.iter().rfind(|it| it.to_string().contains("run.model_called")).unwrap();
    let (id, seq) = (site.latest_id().await, call["seq"].to_string());
    let redone = site.run(&["replay", &id, "--redo", &seq, "--json"]).await.exits(0).json();
    assert_eq!(redone["new"]["reply"], redone["old"]["reply"]);
    assert!(!redone["new"]["reply"].to_string().contains(SIGNATURE));
    assert_eq!((model.requests("feat_spec").len(), model.violations()), (3, Vec::new()));
}

#[tokio::test]
async fn a_pipelines_step_can_name_a_model_of_another_provider() {
    let (mut site, model) = (repository().await, Model::start_as(Flavour::Anthropic).await);
    site.set_env("ANTHROPIC_BASE_URL", &model.base_url());
    site.set_env("ANTHROPIC_API_KEY", API_KEY);
    site.write("tollgate.toml", "");
    let template = format!(
        "description = 'Rates.'\n[steps.start]\nkind = 'trigger'\non = 'manual'\n[steps.end]\nkind = 'terminal'\nafter = 'rate'\n[steps.rate]\nafter = 'start'\nbody = 'model'\nprompt = 'Rate it.'\nmodel = '{}'\nschema.stars = {{ type = 'integer', maximum = 5 }}\n",
        Flavour::Anthropic.model()
    );
    site.write("pipelines/rating.toml", template);
    model.once("rate", json!({ "stars": 9 }));
    model.once("rate", json!({ "stars": 5 }));
    site.run(&["pipeline", "run", "rating"]).await.exits(0);
    assert_has(&model.requests("rate")[1].raw, &["At most 5.", "must be <=5"]);
}

#[tokio::test]
async fn every_providers_key_is_redacted() {
    let mut site = repository().await;
    for (number, variable) in (1..).zip(Flavour::ALL.map(key_variable)).take(5) {
        let key = format!("a-long-key-{number}");
        site.set_env(variable, &key);
        site.run(&["request", "feat", &format!("Renew {key}")]).await.shows("Renew");
        let export = site.export().await;
        assert!(export.contains(&format!("[{variable}]")) && !export.contains(&key));
    }
}

#[tokio::test]
async fn a_key_that_the_sandbox_is_given_is_not_the_models() {
    let mut world = world_of(Flavour::Gemini).await;
    world.site.set_env("GEMINI_API_KEY", "for-the-agent");
    world.reconfigure("[model]", "[sandbox]\nsecrets = ['GEMINI_API_KEY']\n[model]");
    world.site.run(&["doctor"]).await.exits(1).shows("the model's key never enters the sandbox");
    assert!(world.model.calls().is_empty());
}

#[tokio::test]
async fn azures_target_address_is_taken_whole_and_with_either_key() {
    let mut world = world_of(Flavour::Azure).await;
    let origin = world.model.base_url();
    let target = format!(
        "{origin}/openai/deployments/our-deployment/chat/completions?api-version=2024-10-21"
    );
    world.reconfigure(
        &format!("provider = 'azure'\nbase_url = \"{origin}\""),
        &format!("base_url = '{target}'"),
    );
    world.site.set_env("OPENAI_API_KEY", "meant-for-openai");
    world.site.run(&["doctor"]).await.exits(0);
    world.site.env.remove("AZURE_OPENAI_API_KEY");
    world.site.set_env("OPENAI_API_KEY", API_KEY);
    world.site.run(&["doctor"]).await.exits(0);
}

#[tokio::test]
async fn a_gateway_with_anthropics_api_takes_the_token_that_agents_use() {
    let mut world = world_of(Flavour::Anthropic).await;
    world.model.configure(|it| it.wants_bearer = true);
    world.site.env.remove("ANTHROPIC_API_KEY");
    world.site.set_env("ANTHROPIC_AUTH_TOKEN", API_KEY);
    world.site.run(&["doctor"]).await.exits(0);
}
