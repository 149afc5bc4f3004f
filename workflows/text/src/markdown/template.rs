//! A pull request's description, from an agent's text and the repository's template.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use itertools::Itertools;
use regex::{Captures, Regex};

use super::disarm::close_fence;
use super::gitlab::{QUICK_ACTION, is_within};
use super::html::{Part, parts, tags_in, without_hints, without_tags};
use super::keywords::break_keywords;
use super::{clip, compile, disarm, is_fence, ranges, sections};

const MAX_TEMPLATE_CHARS: usize = 10_000;
/// What may stand before a line's words: the marks of quotes and lists, and a checkbox.
const MARKS: &str = r"^[\s>]*(?:(?:[-+*]|[0-9]+[.)])\s+)?(?:\[[ xX]\]\s*)?";
const SUBJECT: &str = "(?:this (?:pr |pull request )?)?";
const KEYWORD: &str = r"(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?|refs?)";
const IN_BRACKETS: &str = r"<[^<>]*>|\[[^\[\]]*\]|\{.*\}|\([^()]*\)";
/// What stands after `#` until somebody writes the issue's number there. Any other word is meant,
/// as in "Fix #header".
const NO_NUMBER: &str = concat!(
    r"\s*(?:[\w-]*(?:issue|ticket|number|이슈|티켓|번호)[\w-]*|x+|n+|_+|num|no|id|todo|tbd",
    r"|<[^<>]*>|\[[^\[\]]*\]|\{[^|]*\}|\([^()]*\)|\.\.\.|…)"
);
/// A link whose target is only a word, as in `[Ticket](link)`, or an address with a gap in it.
const LINK_TO_FILL_IN: &str = concat!(
    r"!?\[[^\[\]]*\]\((?:#|[^()./#]*|[^()]*(?:x{3,}|-0{3,}\b|[<{]|\.\.\.)[^()]*",
    r"|[^()]*(?:-|://|/browse/))\)"
);
/// The headings under which a summary belongs.
const FOR_SUMMARY: [&str; 11] = [
    "summary",
    "description",
    "what",
    "overview",
    "changes",
    "요약",
    "개요",
    "설명",
    "작업",
    "변경",
    "내용",
];

pub struct Description<'a> {
    /// The agent's text.
    pub written: Option<&'a str>,
    /// It stands in if the agent has written nothing.
    pub summary: &'a str,
    pub template: &'a str,
    pub issues: &'a [u64],
    /// The host's own lines for those issues, such as `Closes #7`.
    pub references: &'a str,
}

/// What a template's quick actions ask for.
#[derive(Debug, Default, PartialEq)]
pub struct TemplateRequests {
    pub labels: Vec<String>,
    pub reviewers: Vec<String>,
}

enum Line {
    Kept,
    Dropped,
    /// It names the run's issues, or is the template's place for that.
    Reference,
}

impl Description<'_> {
    /// The text is disarmed, apart from the template's folds and from `references`. Those come once:
    /// in the first place that the text has for them, or else at its end.
    pub fn to_markdown(&self) -> String {
        let template = without_hints(self.template);
        let tags = tags_in(&template);
        let as_markdown = without_tags(&template, &tags);
        let of_template = BTreeSet::from_iter(as_markdown.lines().map(str::trim));

        let (mut before, mut after) = (Vec::new(), None::<Vec<String>>);
        for Part { fold, text } in parts(&self.with_missing_parts(&template), &template) {
            let may_split = fold.is_none() && after.is_none();
            let (first, second) = self.tidy(&without_tags(&text, &tags), &of_template, may_split);
            let first = Some(safe(&first)).filter(|text| !text.is_empty());
            let first = first.map(|text| fold.map_or(text.clone(), |fold| fold.around(&text)));
            after.as_mut().unwrap_or(&mut before).extend(first);
            after = after.or(second.map(|text| vec![safe(&text)]));
        }
        // A squash can make this a commit's message, and there code is no shelter.
        let joined = |all: Vec<String>| break_keywords(&all.join("\n\n"), &mut BTreeSet::new());
        let all = [joined(before), self.references.into(), joined(after.unwrap_or_default())];
        all.iter().map(|text| text.trim()).filter(|text| !text.is_empty()).join("\n\n")
    }

    fn with_missing_parts(&self, template: &str) -> String {
        static CHECKBOX: LazyLock<Regex> = LazyLock::new(|| compile(r"^\s*[-+*] \[[ xX]\] +(.*)"));
        let wanted = sections(template);
        let Some(written) = self.written.map(|text| close_fence(without_hints(text))) else {
            let (summary, template) =
                (without_hints(self.summary), clip(template, MAX_TEMPLATE_CHARS));
            let place = wanted.iter().find(|it| FOR_SUMMARY.iter().any(|name| it.is_called(name)));
            let heading = place.and_then(|it| it.own_source.lines().next());
            return match heading.filter(|line| line.starts_with('#') && template.contains(line)) {
                Some(line) => {
                    template.replacen(line, &format!("{line}\n\n{}\n", safe(&summary)), 1)
                }
                None => format!("{}\n\n{template}", safe(&summary)),
            };
        };
        // A checklist that stands before any heading belongs to no section.
        let start = wanted.first().and_then(|it| template.split_once(it.own_source));
        let items = start.map_or(template, |(start, _)| start).lines();
        let items = Vec::from_iter(items.filter_map(|line| CHECKBOX.captures(line)));
        let is_lost = !items.iter().any(|item| written.contains(item[1].trim()));
        let checklist = items.iter().filter(|_| is_lost).map(|item| &item[0]).join("\n");

        let have = sections(&written);
        let missing =
            wanted.iter().filter(|part| !have.iter().any(|it| it.is_called(&part.heading)));
        let missing =
            format!("{checklist}\n\n{}", String::from_iter(missing.map(|it| it.own_source)));
        format!("{written}\n\n{}", clip(missing.trim(), MAX_TEMPLATE_CHARS))
    }

    /// Drops what is left unfilled. With `may_split`, the text after the first reference comes apart.
    fn tidy(
        &self,
        text: &str,
        template: &BTreeSet<&str>,
        may_split: bool,
    ) -> (String, Option<String>) {
        let (fences, mut at) = (ranges(text, is_fence), 0);
        let (mut first, mut second) = (String::new(), None::<String>);
        let mut lines = text.split_inclusive('\n').peekable();
        while let Some(whole) = lines.next() {
            let (is_code, line) = (is_within(&fences, at), whole.trim_end());
            at += whole.len();
            let kept = second.as_mut().unwrap_or(&mut first);
            let indent = |line: &str| line.len() - line.trim_start_matches([' ', '\t']).len();
            let has_children = lines.peek().is_some_and(|next| indent(next) > indent(line));
            if is_code {
                *kept += whole;
                continue;
            }
            // GitHub's alert, such as `> [!NOTE]`, stays with its text.
            let is_alert = line.starts_with("> [!")
                && lines.peek().map(|next| next.trim_end()).is_some_and(|next| {
                    let verdict = self.judge(next, template.contains(next), false);
                    next.starts_with('>') && matches!(verdict, Line::Kept)
                });
            match self.judge(line, template.contains(line.trim()) && !is_alert, has_children) {
                Line::Kept if line.is_empty() && kept.ends_with("\n\n") => {}
                Line::Kept => *kept += &self.without_keywords(&self.without_last_reference(whole)),
                Line::Reference if may_split && !self.issues.is_empty() => {
                    second.get_or_insert_default();
                }
                Line::Reference | Line::Dropped => {}
            }
        }
        (first, second)
    }

    fn judge(&self, line: &str, is_templates: bool, has_children: bool) -> Line {
        static EMPTY_ITEM: LazyLock<Regex> = LazyLock::new(|| {
            compile(r"^[\s>]*(?:[-+*]|[0-9]+[.)])(?:\s+\[[ xX]?\])?(?:\s+(?:\.\.\.|…))?$")
        });
        static EMPTY_REFERENCE: LazyLock<Regex> = LazyLock::new(|| {
            let blank = format!(r"#(?:{NO_NUMBER})?|<[^<>]*>|\{{.*\}}");
            compile(&format!(r"(?i){MARKS}{SUBJECT}[*_]*{KEYWORD}[*_:\s]*(?:{blank})[*_.]*$"))
        });
        // These count only in a line that is still as the template has it.
        static PLACE_FOR_REFERENCE: LazyLock<Regex> = LazyLock::new(|| {
            let keywords = format!(r"[*_]*{KEYWORD}(?:\s*(?:/|\||or)\s*{KEYWORD})*[*_:\s]*");
            let labelled = r"(?:[^#:]{1,30}:[*_\s]*)?#(?:[^\s#0-9]\S*)?";
            // Without a number sign, "- [ ] Fix" is a kind of change to tick.
            let unsigned = r"^[\s>*_+-]*(?:closes|fixes|resolves)[*_:\s]*(?:[<\[{(].*)?$";
            compile(&format!(r"(?i){MARKS}(?:{keywords}#.*|{labelled})$|{unsigned}"))
        });
        static PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| {
            let words = r"todo|tbd|x{3,}|\.\.\.|…";
            let blank = format!(r"[*_]*(?:{IN_BRACKETS}|{LINK_TO_FILL_IN}|{words})[*_.]*");
            compile(&format!(r"(?i){MARKS}(?:[^:#]{{1,30}}:[*_]*\s+)?{blank}$|^>$"))
        });
        static INSTRUCTION: LazyLock<Regex> = LazyLock::new(|| {
            let start = r"(?:please|briefly|describe|explain|provide|summari[sz]e|replace this)\b|e\.g\.|ex\)|예\)|예시\s*[:)]";
            let end = r"(?:주세요|주십시오|하세요|적으세요)[.!]?(?:\s*\(.*\))?";
            compile(&format!(
                r"(?i)^[\s>]*(?:[-+*]\s+)?[*_(]*(?:(?:{start}).*|[^\[#].*{end}[*_)]*)$"
            ))
        });
        static EMPTY_FIELD: LazyLock<Regex> =
            LazyLock::new(|| compile(r"^\s*[-+*]\s+[^\[:]{1,30}:[*_]*$"));
        static CHECKBOX: LazyLock<Regex> = LazyLock::new(|| compile(r"^[\s>]*[-+*] \[[ xX]\]"));

        if is_reference_to(line, self.issues)
            || EMPTY_REFERENCE.is_match(line)
            || (is_templates && PLACE_FOR_REFERENCE.is_match(line))
        {
            return Line::Reference;
        }
        let is_blank = EMPTY_ITEM.is_match(line) || (is_templates && EMPTY_FIELD.is_match(line));
        let is_hint = is_templates
            && (PLACEHOLDER.is_match(line)
                || QUICK_ACTION.is_match(line)
                || (INSTRUCTION.is_match(line) && !CHECKBOX.is_match(line)));
        if is_hint || (is_blank && !has_children) { Line::Dropped } else { Line::Kept }
    }

    /// After a label or in a table's cell, as in "Issue: Closes #", the numbers alone are enough.
    fn without_keywords(&self, line: &str) -> String {
        static FIELD: LazyLock<Regex> = LazyLock::new(|| {
            let issue = format!(r"#(?:(?<number>[0-9]+)|{NO_NUMBER})?");
            compile(&format!(
                r"(?i)(?<label>(?::[*_]*\s|\|)\s*){KEYWORD}:?\s*{issue}(?<end>\.?\s*(?:\||$))"
            ))
        });
        let replace = |found: &Captures| {
            let number = found.name("number").map(|it| it.as_str().parse().unwrap_or_default());
            let issues = match &number {
                Some(number) if self.issues.contains(number) => std::slice::from_ref(number),
                Some(_) => return found[0].to_owned(),
                None => self.issues,
            };
            let numbers = issues.iter().map(|number| format!("#{number}")).join(", ");
            format!("{}{numbers}{}", &found["label"], &found["end"])
        };
        FIELD.replace_all(line, replace).into_owned()
    }

    /// As in "It exports orders. Closes #7."
    fn without_last_reference(&self, line: &str) -> String {
        match line.rsplit_once(". ").filter(|(_, last)| is_reference_to(last, self.issues)) {
            Some((rest, _)) => format!("{rest}.\n"),
            None => line.into(),
        }
    }
}

/// A rule at the start of a text would count as front matter, so it is written another way.
fn safe(markdown: &str) -> String {
    static RULE: LazyLock<Regex> = LazyLock::new(|| compile(r"\A\s*-{3,}[ \t]*(\n|\z)"));
    disarm(&RULE.replace(markdown, "***$1"), &mut BTreeSet::new())
}

/// Whether a line only names some of these issues after a keyword, as `- Fixes #7.` does.
pub fn is_reference_to(line: &str, issues: &[u64]) -> bool {
    const ISSUE: &str = r"(?:[\w.-]+/[\w.-]+)?#([0-9]+)|https?://\S+/issues/([0-9]+)";
    static NUMBER: LazyLock<Regex> = LazyLock::new(|| compile(ISSUE));
    static LINE: LazyLock<Regex> = LazyLock::new(|| {
        let one = format!(r"{KEYWORD}[*_:\s]*(?:issue\s+)?(?:(?:{ISSUE})[*_.,\s]*(?:and\s+)?)+");
        compile(&format!(r"(?i){MARKS}{SUBJECT}[*_]*(?:{one})+(?:\(.*\))?\s*$"))
    });
    let is_own = |found: Captures| {
        let number = found.get(1).or(found.get(2)).and_then(|it| it.as_str().parse().ok());
        number.is_some_and(|number| issues.contains(&number))
    };
    LINE.is_match(line) && NUMBER.captures_iter(line).all(is_own)
}

/// Reads `/label ~bug` and `/assign_reviewer @kim`. The template is the team's, so these may count,
/// though no quick action is ever sent to a forge.
pub fn template_requests(template: &str) -> TemplateRequests {
    static ACTION: LazyLock<Regex> = LazyLock::new(|| compile(r"(?m)^/([a-z_]+) +(.+)$"));
    static NAME: LazyLock<Regex> = LazyLock::new(|| compile(r#"[~@](?:"([^"]+)"|([^\s,"]+))"#));
    let (template, mut requests) = (without_hints(template), TemplateRequests::default());
    let fences = ranges(&template, is_fence);
    for action in ACTION.captures_iter(&template) {
        let list = match &action[1] {
            _ if is_within(&fences, action.get_match().start()) => continue,
            "label" | "labels" => &mut requests.labels,
            "assign_reviewer" | "reviewer" | "request_review" => &mut requests.reviewers,
            _ => continue,
        };
        list.extend(NAME.captures_iter(&action[2]).map(|it| it.extract::<1>().1[0].to_owned()));
    }
    requests
}
