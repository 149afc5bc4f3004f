//! Checking the title and the commit message that an agent proposes, and choosing what is used.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;
use textwrap::{Options, WordSplitter};
use tollgate_events::conventions::CommitRule;

use super::rules::{describe, is_met, length, max_body_line};
use super::subject::{SKIPS_CI, inert, own_message};
use crate::effect::{CommitReason, MessageRecipe, Proposal, TouchedFile};
use crate::markdown::{Hazard, compile, disarm_plain, is_reference_to, line_as_shown};
use crate::{Secrets, Text, text};

/// GitLab takes 255, and a draft's title gets a prefix there.
const MAX_HEADER_CHARS: usize = 200;
const MAX_MESSAGE_CHARS: usize = 10_000;
const USUAL_BODY_COLUMNS: u64 = 72;

static TRAILER: LazyLock<Regex> = LazyLock::new(|| {
    let names = r"[a-z-]+-by|signed off by|cc|on-behalf-of|change-id|release-as|tollgate-[a-z-]+";
    compile(&format!(r"(?im)^(?:{names}) ?:"))
});

/// Gives the title as it is kept, or the reason why it cannot be used.
pub fn check_title(
    written: &str,
    recipe: &MessageRecipe,
    secrets: &Secrets,
) -> Result<String, Text> {
    let title = written.trim();
    if title.contains('\n') {
        return Err(text!(proposal_not_one_line));
    }
    check_effects(title, secrets)?;
    check_rules(title, recipe.rules.iter().filter(|rule| **rule != CommitRule::NeedsBody))?;
    Ok(title.into())
}

/// The same for a commit's message. Trailers, and a line that only names the run's own issue, are
/// the host's to write, so they are left out. Lines that are too long for the rules are wrapped.
pub fn check_message(
    written: &str,
    recipe: &MessageRecipe,
    secrets: &Secrets,
) -> Result<String, Text> {
    // Wrapping could split a secret that has spaces.
    if secrets.redact(written) != written {
        return Err(text!(proposal_has_secret));
    }
    let mut lines = written.trim().lines().map(str::trim_end);
    let header = lines.next().unwrap_or_default();
    let is_the_hosts = |line: &str| {
        is_reference_to(line, &recipe.issues) || TRAILER.is_match(&line_as_shown(line))
    };
    let limit = max_body_line(&recipe.rules);
    let body = lines.filter(|line| !is_the_hosts(line)).map(|it| wrapped(it, limit)).join("\n");
    let message = format!("{header}\n\n{}", body.trim_matches('\n')).trim().to_owned();
    check_effects(&message, secrets)?;
    check_rules(&message, &recipe.rules)?;
    Ok(message)
}

/// The whole message of a round's commit, from what was accepted or else from the host's own words.
pub fn commit_message(
    recipe: &MessageRecipe,
    accepted: &Proposal,
    files: &[TouchedFile],
) -> String {
    let may_be_title = matches!(recipe.reason, CommitReason::Request(_))
        && !recipe.rules.contains(&CommitRule::NeedsBody);
    let proposed = accepted.message.as_ref().or(accepted.title.as_ref().filter(|_| may_be_title));
    let message = proposed.map_or_else(|| own_message(recipe, files), |text| inert(text));
    // A forge reads the keyword, so it is the same in every language.
    let references = recipe.issues.iter().map(|number| format!("Refs #{number}")).join("\n");
    format!("{message}\n\n{references}").trim_end().into()
}

/// It breaks only at spaces, so an address stays whole.
fn wrapped(line: &str, limit: Option<u64>) -> String {
    let Some(limit) = limit.filter(|limit| length(line) > *limit) else { return line.into() };
    let options = Options::new(limit.min(USUAL_BODY_COLUMNS) as usize)
        .break_words(false)
        .word_splitter(WordSplitter::NoHyphenation);
    textwrap::fill(line, options)
}

/// Refuses what would make git, a forge or CI do something, or would mislead a reader.
fn check_effects(text: &str, secrets: &Secrets) -> Result<(), Text> {
    // The one joiner that is allowed is a part of many emoji.
    static UNSEEN: LazyLock<Regex> =
        LazyLock::new(|| compile(r"[\p{Cc}\p{Cf}\p{Zl}\p{Zp}--[\n\t\x{200d}]]"));
    static UNFINISHED: LazyLock<Regex> =
        LazyLock::new(|| compile(r"(?i)^(?:(?:fixup|squash|amend)!|[\[(]?(?:draft|wip)[\]):])"));
    static ISSUE: LazyLock<Regex> =
        LazyLock::new(|| compile(r"(?i)(?:#|\bg[hl]-|/issues/|/work_items/)[0-9]"));
    let (shown, mut hazards) = (text.lines().map(line_as_shown).join("\n"), BTreeSet::new());
    disarm_plain(&shown, &mut hazards);
    let is_header_long = shown.lines().take(1).any(|it| it.chars().count() > MAX_HEADER_CHARS);
    // "fix UTF-8 input" and "bump @types/node" are innocent. They pass, and are disarmed later.
    Err(if secrets.redact(text) != text {
        text!(proposal_has_secret)
    } else if UNSEEN.is_match(text) {
        text!(proposal_has_control_characters)
    } else if is_header_long {
        describe(&CommitRule::MaxHeader(MAX_HEADER_CHARS as u64))
    } else if text.chars().count() > MAX_MESSAGE_CHARS {
        text!(proposal_too_long, limit = MAX_MESSAGE_CHARS)
    } else if !shown.contains(char::is_alphanumeric) {
        text!(proposal_has_no_words)
    } else if SKIPS_CI.is_match(&shown) {
        text!(proposal_skips_ci)
    } else if TRAILER.is_match(&shown) {
        text!(proposal_has_trailer, example = Text::code("Signed-off-by"))
    } else if UNFINISHED.is_match(&shown) {
        text!(proposal_is_unfinished)
    } else if hazards.contains(&Hazard::ClosingKeyword) && ISSUE.is_match(&shown) {
        text!(proposal_closes_issue)
    } else {
        return Ok(());
    })
}

fn check_rules<'a>(
    text: &str,
    rules: impl IntoIterator<Item = &'a CommitRule>,
) -> Result<(), Text> {
    let as_used = inert(text);
    let broken =
        Text::sentences(rules.into_iter().filter(|it| !is_met(it, &as_used)).map(describe));
    if broken.is_empty() { Ok(()) } else { Err(broken) }
}
