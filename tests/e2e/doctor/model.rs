//! Faults of the model's server.

use serde_json::{Value, json};
use tollgate_fakes::Model;
use tollgate_fakes::model::{API_KEY, Flavour, Prompt, Reply, SIGNATURE};
use tollgate_fakes::slack::{CHANNEL, Message, REQUESTER};
use tollgate_rig::{World, replies};

use crate::assert_has;
use crate::model::providers::{key_variable, world_of};

/// Its model calls a tool when it is asked to.
async fn obliging(flavour: Flavour) -> World {
    let world = world_of(flavour).await;
    world.model.respond(|prompt: &Prompt| match prompt.last().contains("Call `read_file`") {
        true => {
            Reply::call("read_file", json!({ "repo": "", "path": "README.md", "first_line": 1 }))
        }
        false => "Here is the answer.".into(),
    });
    world
}

async fn fails(world: &World, remedy: &str) {
    let findings = world.site.run(&["doctor", "--json"]).await.exits(1).json();
    let failures = findings.as_array().unwrap().iter().filter(|it| it["level"] == "failure");
    let [failure] = Vec::from_iter(failures)[..] else { panic!("not one failure: {findings:#}") };
    assert_eq!(failure["subject"], "Model");
    assert_has(failure["text"].as_str().unwrap(), &[remedy]);
}

async fn passes(world: &World) {
    world.site.run(&["doctor"]).await.exits(0).shows("written a draft").shows("as mentions need");
}

fn set(world: &World, line: &str) {
    world.reconfigure("[model]", &format!("[model]\n{line}"));
}

#[tokio::test]
async fn it_sends_what_the_first_request_and_the_first_mention_will() {
    let mut world = obliging(Flavour::Gemini).await;
    passes(&world).await;
    world.serve().await;
    world.request("feat").await;
    world.draft(1).await;
    let root = world.slack.plant(Message::typed(REQUESTER, CHANNEL, "About the export"));
    world.slack.mention_under(REQUESTER, &root, "Why?").await;
    world.message("Here is the answer.").await;

    let opening =
        |it: &Prompt, part: &str| -> Value { json!([it.body["messages"][0], it.body[part]]) };
    let [probed, real] = &world.model.requests("feat_spec")[..] else { panic!() };
    assert_eq!(opening(probed, "response_format"), opening(real, "response_format"));
    let [_, answered, real] = &world.model.requests("")[..] else { panic!() };
    assert_eq!(opening(answered, "tools"), opening(real, "tools"));
    assert!(answered.raw.contains(SIGNATURE) && answered.results().len() == 1);
}

#[tokio::test]
async fn a_wrong_key_at_each_provider() {
    for flavour in Flavour::ALL.into_iter().filter(|it| *it != Flavour::Ollama) {
        let (mut world, variable) = (obliging(flavour).await, key_variable(flavour));
        world.site.set_env(variable, "wrong");
        fails(&world, &format!("Check {variable}")).await;
        world.site.set_env(variable, API_KEY);
        passes(&world).await;
    }
}

#[tokio::test]
async fn a_key_of_no_single_workspace() {
    let world = obliging(Flavour::Anthropic).await;
    world.model.configure(|it| it.needs_workspace = true);
    fails(&world, "headers = { anthropic-workspace-id").await;
    set(&world, "headers = { anthropic-workspace-id = 'wrkspc_1' }");
    passes(&world).await;
}

#[tokio::test]
async fn an_account_without_credit() {
    let world = obliging(Flavour::Anthropic).await;
    let refusal = Flavour::Anthropic.error(400, "Your credit balance is too low.");
    world.model.on("/messages").always().answer(refusal);
    fails(&world, "Add credit").await;
    world.model.clear_faults();
    passes(&world).await;
}

#[tokio::test]
async fn a_cap_above_the_models_own_or_too_low_for_a_draft() {
    let world = obliging(Flavour::Anthropic).await;
    set(&world, "max_output_tokens = 500000");
    fails(&world, "Lower `max_output_tokens`").await;
    world.reconfigure("= 500000", "= 10");
    world.model.always("feat_spec", Reply::Truncated("{".into()));
    fails(&world, "Raise `max_output_tokens`").await;
    world.reconfigure("tokens = 10", "tokens = 16000");
    world.model.always("feat_spec", replies::feat());
    passes(&world).await;
}

#[tokio::test]
async fn a_name_that_is_not_the_deployments() {
    let world = obliging(Flavour::Azure).await;
    world.model.set_models(&["drafts"]);
    fails(&world, "the name of your deployment").await;
    world.reconfigure(Flavour::Azure.model(), "drafts");
    passes(&world).await;
}

#[tokio::test]
async fn an_explorer_that_the_server_does_not_have() {
    let world = obliging(Flavour::Vllm).await;
    world.reconfigure("[model]", "[assistant]\nexplorer_model = 'small'\n[model]");
    fails(&world, "that the server has this model").await;
    world.model.set_models(&[Flavour::Vllm.model(), "small"]);
    passes(&world).await;
    assert!(world.model.requests("").pop().unwrap().has_tool("search_code"));
}

#[tokio::test]
async fn a_model_without_structured_output() {
    for flavour in [Flavour::OpenRouter, Flavour::LiteLlm] {
        let world = obliging(flavour).await;
        world.model.configure(|it| it.takes_schemas = false);
        fails(&world, "structured output").await;
        world.model.configure(|it| it.takes_schemas = true);
        passes(&world).await;
    }
}

#[tokio::test]
async fn a_server_that_takes_no_tools() {
    for (flavour, remedy) in
        [(Flavour::Vllm, "Start vLLM with"), (Flavour::Ollama, "Name a model that has")]
    {
        let world = obliging(flavour).await;
        world.model.configure(|it| it.chat_takes_tools = false);
        fails(&world, remedy).await;
        world.model.configure(|it| it.chat_takes_tools = true);
        passes(&world).await;
    }
}

#[tokio::test]
async fn a_model_that_takes_tools_through_another_api_than_the_chosen_one() {
    let world = obliging(Flavour::OpenAi).await;
    world.model.configure(|it| it.chat_takes_tools = false);
    set(&world, "tools_api = 'chat'");
    fails(&world, "Set `tools_api = \"responses\"`").await;
    world.reconfigure("'chat'", "'responses'");
    passes(&world).await;
}

#[tokio::test]
async fn a_call_that_comes_as_text_or_not_at_all() {
    let world = obliging(Flavour::Vllm).await;
    world.model.once("", "<tool_call>{\"name\": \"read_file\"}</tool_call>");
    fails(&world, "--tool-call-parser").await;
    world.model.once("", "I would rather not.");
    world.site.run(&["doctor"]).await.exits(0).shows("called none when it was asked to");
    passes(&world).await;
}

#[tokio::test]
async fn ollamas_default_context() {
    let world = obliging(Flavour::Ollama).await;
    world.model.configure(|it| it.context_tokens = 4_096);
    fails(&world, "OLLAMA_CONTEXT_LENGTH").await;
    world.model.configure(|it| it.context_tokens = 32_768);
    fails(&world, "`context_tokens = 32768` under [assistant]").await;
    world.reconfigure("[model]", "[assistant]\ncontext_tokens = 32768\n[model]");
    passes(&world).await;
}

#[tokio::test]
async fn a_model_that_is_slower_than_its_timeout() {
    let world = obliging(Flavour::Ollama).await;
    set(&world, "timeout = '1ms'");
    world.model.on("/completions").always().hold_then_act();
    fails(&world, "raise `timeout`").await;
    world.reconfigure("'1ms'", "'5m'");
    world.model.clear_faults();
    passes(&world).await;
}

#[tokio::test]
async fn a_model_without_a_price() {
    let world = obliging(Flavour::Vllm).await;
    let warnings = async || {
        let findings = world.site.run(&["doctor", "--json"]).await.exits(0).json();
        let is_meant = |it: &&Value| it["subject"] == "Model" && it["level"] == "warning";
        let warnings = findings.as_array().unwrap().iter().filter(is_meant);
        Vec::from_iter(warnings.map(|it| it["text"].as_str().unwrap().to_owned()))
    };
    let [warning] = &warnings().await[..] else { panic!("not one warning") };
    assert_has(warning, &["an estimate at a cautious rate"]);
    set(&world, warning.split('`').find(|part| part.contains("input = 0")).unwrap());
    assert_eq!(warnings().await, [""; 0]);

    world.model.set_models(&[Flavour::Vllm.model(), "talker"]);
    world.reconfigure("[model]", "[assistant]\nmodel = 'talker'\n[model]");
    assert_has(&warnings().await.concat(), &["The price of `talker` is unknown"]);
}

#[tokio::test]
async fn a_key_that_is_lent_to_another_provider_goes_nowhere_else() {
    let mut world = obliging(Flavour::OpenAi).await;
    let other = Model::start().await;
    world.site.set_env("OPENAI_BASE_URL", &other.base_url());
    let address = world.model.base_url();
    world.reconfigure(&address, &format!("{address}?api-version=2024-10-21"));
    let agent = "[agents.default]\nkind = 'command'\ncommand = ['true']\napi = 'openai'";
    world.reconfigure("[model]", &format!("[sandbox]\nkind = 'none'\n{agent}\n[model]"));
    world.site.run(&["doctor"]).await.exits(1).shows("Set `base_url` under [agents.default]");
    assert!(other.calls().is_empty());
}
