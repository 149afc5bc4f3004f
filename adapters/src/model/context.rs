//! Noticing that a server has cut a prompt to fit its context. Ollama does so without a word, and
//! only its count of the prompt's tokens shows it.

use serde_json::Value;
use tollgate_workflows::effect::Failure;
use tollgate_workflows::text;

use super::{Provider, Target};
use crate::json::{items, text};

pub(super) const LARGER_CONTEXT: &str = "OLLAMA_CONTEXT_LENGTH=131072";
const SMALLEST_CUT_TOKENS: u64 = 2_048;
/// A cut prompt has about as many tokens as the context or as half of it, which are powers of two.
const CUT_SLACK_TOKENS: u64 = 8;
/// Prose has four or five, and code fewer.
const MAX_BYTES_PER_TOKEN: u64 = 6;

pub(super) fn check_uncut(
    provider: Provider,
    request: &Value,
    answer: &Value,
) -> Result<(), Failure> {
    let is_ollama = provider == Provider::Ollama || answer["system_fingerprint"] == "fp_ollama";
    let counted = answer["usage"]["prompt_tokens"].as_u64().filter(|count| *count > 0);
    let Some(counted) = counted.filter(|_| is_ollama || provider == Provider::Compatible) else {
        return Ok(());
    };
    let contents = items(&request["messages"]).iter().map(|message| &message["content"]);
    let texts = Vec::from_iter(contents.flat_map(|content| {
        items(content).iter().map(|part| text(&part["text"])).chain([text(content)])
    }));
    let bytes = texts.iter().map(|text| text.len() as u64).sum::<u64>();
    // This shows also behind a gateway, which hides that the server is Ollama.
    let looks_cut =
        is_near_a_context_size(counted) && bytes > counted.saturating_mul(MAX_BYTES_PER_TOKEN);
    let lacks_words = is_ollama && counted < texts.iter().map(|text| fewest_tokens(text)).sum();
    if looks_cut || lacks_words {
        let message = text!(model_prompt_cut, tokens = counted, bytes, example = LARGER_CONTEXT);
        return Err(Failure::permanent(message));
    }
    Ok(())
}

fn is_near_a_context_size(tokens: u64) -> bool {
    let size = tokens.saturating_sub(CUT_SLACK_TOKENS).checked_next_power_of_two();
    size.is_some_and(|size| {
        size >= SMALLEST_CUT_TOKENS && size.abs_diff(tokens) <= CUT_SLACK_TOKENS
    })
}

/// Tokenizers split a text into words first, so each word takes a token or more. Twelve bytes are
/// four letters of a script without spaces.
fn fewest_tokens(text: &str) -> u64 {
    let words = text.split(|c: char| !c.is_alphanumeric() && c != '\'');
    words.map(|word| word.len().div_ceil(12) as u64).sum()
}

/// The context that Ollama has loaded the model with, if it is loaded.
pub(super) async fn of_ollama(target: &Target<'_>) -> Option<u64> {
    let root = target.connection.server.root();
    let url = format!("{}/api/ps", root.strip_suffix("/v1")?);
    let loaded: Value = target.connection.get(&url).await.ok()?.json().ok()?;
    let names = [target.model.to_owned(), format!("{}:latest", target.model)];
    let is_it =
        |model: &&Value| names.iter().any(|name| name.eq_ignore_ascii_case(text(&model["name"])));
    items(&loaded["models"]).iter().find(is_it)?["context_length"].as_u64().filter(|size| *size > 0)
}
