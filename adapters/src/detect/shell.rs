//! Writing words for the shell, and reading the commands in a script without running it.

use std::iter::Peekable;
use std::str::Chars;

use itertools::Itertools;

/// Leaves `--name=a,b` as it is, since people have to read the result.
pub(super) fn quote(word: &str) -> String {
    // No command of ours needs a line break, which would hide the rest on a card.
    let word = &word.replace(char::is_control, " ");
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "+,-./:=@_".contains(c);
    match !word.is_empty() && word.chars().all(is_plain) {
        true => word.clone(),
        false => format!("'{}'", word.replace('\'', r"'\''")),
    }
}

/// Also keeps a program from taking the path for an option.
pub(super) fn quote_path(path: &str) -> String {
    quote(&format!("{}{path}", if path.starts_with('-') { "./" } else { "" }))
}

/// `program` is our own text, and the arguments may be anybody's.
pub(super) fn command(program: &str, arguments: impl IntoIterator<Item: AsRef<str>>) -> String {
    let arguments = arguments.into_iter().map(|it| format!(" {}", quote(it.as_ref())));
    format!("{program}{}", arguments.format(""))
}

/// Whether a word of a script is the same wherever it runs.
pub(super) fn is_literal(word: &str) -> bool {
    !word.contains(['$', '`']) && !word.contains("{{") && !word.contains(char::is_control)
}

/// The words of each simple command, without redirections. Nothing is expanded, and parentheses
/// come as commands of their own.
pub(super) fn split(script: &str) -> Vec<Vec<String>> {
    let (mut commands, mut words) = (Vec::new(), Vec::<String>::new());
    let mut chars = script.chars().peekable();
    while let Some(&next) = chars.peek() {
        match next {
            '#' => chars.peeking_take_while(|c| *c != '\n').for_each(drop),
            '\n' | ';' | '&' | '|' | '(' | ')' => {
                chars.next();
                commands.push(std::mem::take(&mut words));
                commands.extend("()".contains(next).then(|| vec![next.to_string()]));
            }
            '<' | '>' => {
                words.pop_if(|last| last == "1" || last == "2");
                chars.peeking_take_while(|c| "<>& ".contains(*c)).for_each(drop);
                word(&mut chars);
            }
            _ if next.is_whitespace() => _ = chars.next(),
            _ => words.extend(Some(word(&mut chars)).filter(|word| !word.is_empty())),
        }
    }
    commands.push(words);
    commands.retain(|words| !words.is_empty());
    commands
}

fn word(chars: &mut Peekable<Chars>) -> String {
    let mut word = String::new();
    while let Some(next) = chars.next_if(|c| !c.is_whitespace() && !";&|()<>".contains(*c)) {
        match next {
            '\\' => word.extend(chars.next().filter(|c| *c != '\n')),
            '\'' => word.extend(chars.by_ref().take_while(|c| *c != '\'')),
            '"' => {
                while let Some(inner) = chars.next().filter(|c| *c != '"') {
                    let is_escaped = |c: &char| inner == '\\' && "\"\\$".contains(*c);
                    word.push(chars.next_if(is_escaped).unwrap_or(inner));
                }
            }
            '$' if chars.peek().is_some_and(|c| "({".contains(*c)) => {
                word.push('$');
                let mut depth = 0_isize;
                word.extend(chars.by_ref().take_while_inclusive(|c| {
                    depth += isize::from("({".contains(*c)) - isize::from(")}".contains(*c));
                    depth > 0
                }));
            }
            _ => word.push(next),
        }
    }
    word
}
