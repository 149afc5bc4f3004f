//! Each provider's addresses, parameters, schemas and counts.

use tollgate_events::Money;

use super::*;

#[test]
fn an_address_names_its_provider_and_is_taken_as_the_provider_shows_it() {
    let (azure, version) = ("https://a.openai.azure.com", "api-version=2024-10-21");
    let (v1, deployment) = (format!("{azure}/openai/v1"), format!("{azure}/openai/deployments/d"));
    let gemini = Provider::Gemini.usual_address().unwrap();
    for (address, provider, root, query) in [
        ("https://api.anthropic.com", Provider::Anthropic, "https://api.anthropic.com/v1", None),
        ("https://api.anthropic.com/v1", Provider::Anthropic, "https://api.anthropic.com/v1", None),
        (
            "https://openrouter.ai/api/v1",
            Provider::OpenRouter,
            "https://openrouter.ai/api/v1",
            None,
        ),
        (gemini, Provider::Gemini, gemini, None),
        ("http://gpu:11434", Provider::Ollama, "http://gpu:11434/v1", None),
        (azure, Provider::Azure, &v1, None),
        (&v1, Provider::Azure, &v1, None),
        (&format!("{azure}/openai/responses?{version}"), Provider::Azure, &v1, None),
        (
            &format!("{deployment}/chat/completions?{version}"),
            Provider::Azure,
            &deployment,
            Some(version),
        ),
        (
            "https://api.openai.com.test/v1",
            Provider::Compatible,
            "https://api.openai.com.test/v1",
            None,
        ),
    ] {
        let server = at(Provider::of_address(address), address);
        assert_eq!((server.provider, &*server.root(), server.query()), (provider, root, query));
    }
}

#[tokio::test]
async fn each_provider_takes_the_first_try_of_a_ping_a_schema_and_tools_with_its_own_cap() {
    for flavour in Flavour::ALL.into_iter().filter(|it| *it != Flavour::LiteLlm) {
        let pair = start(flavour).await;
        pair.model.target(None).unwrap().connection.ping().await.unwrap();
        let reply = effect::Reply { text: r#"{"items":[]}"#.into(), truncated: false };
        assert_eq!(pair.list().await.result, Ok(reply), "{flavour:?}");
        let cap = match flavour {
            Flavour::Anthropic | Flavour::OpenRouter | Flavour::Ollama => "max_tokens",
            _ => "max_completion_tokens",
        };
        assert_eq!(pair.last_sent()[cap], 16_000);
        pair.round(&mut dialogue(&[user(&[])]), two_calls()).await;
        assert_eq!(pair.statuses(), [200; 3], "{flavour:?}");
    }
}

#[tokio::test]
async fn a_schemas_limits_are_sent_where_they_are_taken_and_told_in_words_elsewhere() {
    for flavour in Flavour::ALL {
        let pair = start(flavour).await;
        pair.list().await.result.unwrap();
        let sent = pair.last_sent().to_string();
        let takes_limits = matches!(flavour, Flavour::OpenAi | Flavour::Vllm | Flavour::Ollama);
        assert_eq!(
            ["maxItems", "maxLength", "enum"].map(|it| sent.contains(it)),
            [takes_limits; 3]
        );
        let told = ["The best. At most 3 items.", "At most 80 characters.", "One of [4,7]."];
        assert_eq!(
            told.map(|it| sent.contains(it)),
            [flavour != Flavour::OpenAi; 3],
            "{flavour:?}"
        );
    }
}

#[tokio::test]
async fn what_a_model_behind_an_alias_refuses_is_learned_at_the_first_call() {
    let pair = start(Flavour::LiteLlm).await;
    for _ in 0..2 {
        pair.list().await.result.unwrap();
        pair.round(&mut dialogue(&[user(&[])]), two_calls()).await;
    }
    assert_eq!(pair.statuses(), [400, 200, 400, 200, 200, 200]);
}

#[tokio::test]
async fn claude_is_asked_to_cache_a_dialogue_but_not_a_single_call() {
    for (flavour, marks) in [(Flavour::Anthropic, 2), (Flavour::OpenRouter, 1)] {
        let pair = start(flavour).await;
        let count = || pair.last_sent().to_string().matches("cache_control").count();
        pair.list().await.result.unwrap();
        assert_eq!(count(), 0);
        pair.round(&mut dialogue(&[user(&[])]), "Yes.".into()).await;
        assert_eq!(count(), marks);
    }
}

#[tokio::test]
async fn a_cost_is_the_gateways_own_or_that_of_the_model_behind_a_deployment() {
    for (flavour, cost) in
        [(Flavour::OpenRouter, 4_200), (Flavour::LiteLlm, 1_300), (Flavour::Azure, 405)]
    {
        let usage = start(flavour).await.list().await.paid_call.unwrap().usage;
        assert_eq!(usage.cost, Some(Money(cost)), "{flavour:?}");
    }
}

#[tokio::test]
async fn geminis_thinking_counts_as_output() {
    assert_eq!(
        start(Flavour::Gemini).await.list().await.paid_call.unwrap().usage.output_tokens,
        500
    );
}

#[tokio::test]
async fn azures_dated_route_gets_its_version_and_its_header_and_has_no_ping() {
    let route = "/openai/deployments/our-deployment/chat/completions?api-version=2024-10-21";
    let pair = start_with(Flavour::Azure, |it| it.address += route).await;
    pair.list().await.result.unwrap();
    let ping = pair.model.target(None).unwrap().connection.ping().await;
    assert_eq!(ping.unwrap_err().outage, None);
}

#[tokio::test]
async fn a_model_that_takes_tools_only_through_responses_is_asked_there_from_then_on() {
    let (pair, mut call) = (start(Flavour::Azure).await, dialogue(&[user(&[])]));
    pair.server.configure(|it| it.chat_takes_tools = false);
    pair.round(&mut call, two_calls()).await;
    pair.round(&mut call, "Done.".into()).await;
    assert_eq!(
        (pair.statuses(), pair.server.calls_to("/responses").len()),
        (vec![400, 200, 200], 2)
    );
}

#[tokio::test]
async fn a_server_that_knows_only_the_older_name_still_gets_the_cap() {
    let pair = start(Flavour::Vllm).await;
    let said = "Unrecognized request argument supplied: max_completion_tokens";
    let refusing = pair.server.on("/completions").containing("max_completion_tokens").always();
    refusing.answer(Flavour::Azure.error(400, said));
    for _ in 0..2 {
        pair.list().await.result.unwrap();
        assert_eq!(pair.last_sent()["max_tokens"], 16_000);
    }
    assert_eq!(pair.statuses(), [400, 200, 200]);
}

#[tokio::test]
async fn vllm_gets_no_cap_where_the_cap_does_not_fit_its_context() {
    let pair = start(Flavour::Vllm).await;
    pair.server.configure(|it| it.context_tokens = 8_192);
    pair.list().await.result.unwrap();
    assert_eq!(pair.last_sent().get("max_completion_tokens"), None);
    let failure = pair.model.complete(&listing(&"word ".repeat(9_000))).await.result.unwrap_err();
    assert!(failure.to_string().contains("have to fit the model's context"), "{failure}");
}

#[tokio::test]
async fn a_prompt_that_ollama_has_cut_is_noticed_and_one_that_fits_is_not() {
    for provider in [Provider::Ollama, Provider::Compatible] {
        let pair = start_with(Flavour::Ollama, |it| it.provider = provider).await;
        pair.server.configure(|it| it.context_tokens = 4_096);
        for text in [
            "Orders are paid by card. ",
            "주문은 카드로 결제한다. ",
            "    let total = orders.sum();\n",
        ] {
            let of_bytes = |bytes: usize| listing(&text.repeat(bytes / text.len()));
            pair.model.complete(&of_bytes(14_000)).await.result.unwrap();
            let outcome = pair.model.complete(&of_bytes(17_000)).await;
            assert!(outcome.result.unwrap_err().to_string().contains("OLLAMA_CONTEXT_LENGTH"));
            assert!(outcome.paid_call.is_some());
        }
    }
}

#[tokio::test]
async fn messages_that_ollama_has_dropped_are_noticed() {
    let pair = start(Flavour::Ollama).await;
    let choice = json!({ "message": { "content": "Yes." }, "finish_reason": "stop" });
    let answer =
        json!({ "choices": [choice], "usage": { "prompt_tokens": 700, "completion_tokens": 2 } });
    pair.server.on("/completions").answer(Answer::json(200, answer));
    let long = Line::User { text: "Orders are paid by card. ".repeat(900), pictures: Vec::new() };
    let failure = pair.model.next_round(&dialogue(&[long, user(&[])])).await.result.unwrap_err();
    assert!(failure.to_string().contains("it read 700 tokens"), "{failure}");
}

#[tokio::test]
async fn an_answer_without_counts_is_charged_by_the_length_of_the_call() {
    let pair = start(Flavour::Vllm).await;
    let answer =
        json!({ "choices": [{ "message": { "content": "{}" }, "finish_reason": "stop" }] });
    pair.server.on("POST /*").always().answer(Answer::json(200, answer));
    let tokens = async |bytes| {
        let outcome = pair.model.complete(&listing(&"x".repeat(bytes))).await;
        outcome.paid_call.unwrap().usage.input_tokens
    };
    assert_eq!(tokens(300_003).await - tokens(3).await, 100_000);
}
