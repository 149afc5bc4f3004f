//! The last line of defence against quick actions: GitLab runs a line such as `/merge` in a
//! description or a comment, with the rights of our token.

/// Puts a backslash, which is not shown, before each line that GitLab could take for a command.
/// Any word counts, since every release adds commands. All else stays as it is.
pub(super) fn defused(text: &str) -> String {
    let (mut safe, mut code) = (String::with_capacity(text.len()), Code::default());
    for whole in text.split_inclusive('\n') {
        // GitLab drops them before it looks.
        let line = whole.replace(['\r', '\n'], "");
        if !code.surely_holds(&line) && is_command(&line.replace('\0', "")) {
            safe.push('\\');
        }
        safe.push_str(whole);
    }
    safe
}

fn is_command(line: &str) -> bool {
    let word = line.strip_prefix('/').and_then(|rest| rest.split(char::is_whitespace).next());
    word.is_some_and(|it| !it.is_empty() && it.chars().all(|c| c.is_alphanumeric() || c == '_'))
}

/// Follows the code blocks, in which nothing runs, as long as there is only one way to read them.
#[derive(Default)]
struct Code {
    /// The length of the fence that is open.
    fence: Option<usize>,
    lines_of_text: usize,
    in_doubt: bool,
}

impl Code {
    fn surely_holds(&mut self, line: &str) -> bool {
        let bare = line.trim_start_matches(' ');
        let rest = bare.trim_start_matches('`');
        let (indent, ticks) = (line.len() - bare.len(), bare.len() - rest.len());
        match self.fence {
            Some(length) if ticks >= length && rest.trim().is_empty() => {
                self.in_doubt |= indent > 0 || !rest.is_empty();
                self.fence = None;
            }
            Some(_) => return !self.in_doubt,
            None if indent == 0 && ticks >= 3 && !rest.contains('`') => self.fence = Some(ticks),
            None => {
                let starts = |marks: &[&str]| marks.iter().any(|it| line.trim().starts_with(it));
                let is_front_matter = self.lines_of_text < 2 && starts(&["---", "+++", ";;;"]);
                let has_fence = line.contains("```") || line.contains("~~~");
                self.in_doubt |= is_front_matter || has_fence || starts(&["<", ">>>", "$$"]);
                self.in_doubt |= line.starts_with('\u{feff}');
            }
        }
        self.lines_of_text += usize::from(!line.trim().is_empty());
        false
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::defused;

    /// `¦` is where a backslash goes.
    #[test]
    fn only_what_could_run_is_changed() {
        for case in [
            "¦/close",
            "Done.\r\n¦/MERGE\r\n¦/label ~a\n",
            "¦\r/cl\rose",
            "¦/a_command_of_next_year now",
            "/usr/bin/env\n// note\n/ half\n /close\nsay /close\n> /close\n\\/close\n`/close`",
            "```sh\n/close\n```\n¦/close",
            "````\n```\n/close\n````\n¦/close",
            "``` `\n¦/close\n```",
            "- a\n  ```\n¦/close\n  ```",
            ">>>\n```\n>>>\n¦/close\n```",
            "<pre>\n```\n</pre>\n\n¦/close\n```",
            "---\n```\n---\n¦/close\n```",
            "~~~\n```\n~~~\n¦/close\n```",
            "```\n ```\n¦/close\n```\n¦/close",
        ] {
            assert_eq!(defused(&case.replace('¦', "")), case.replace('¦', "\\"));
        }
    }

    proptest! {
        #[test]
        fn it_only_adds_backslashes_and_once_is_enough(text in "(/close|```|~~~|[ \r\n`<>a/é]){0,30}") {
            let safe = defused(&text);
            prop_assert_eq!(safe.replace('\\', ""), text);
            prop_assert_eq!(defused(&safe), safe);
        }
    }
}
