//! What an issue's Markdown points to: pictures, attached files and other issues.

use std::sync::LazyLock;

use pulldown_cmark::{Event, Tag};
use regex::Regex;
use tollgate_events::Digest;
use tollgate_events::forge::IssueRef;
use tollgate_workflows::markdown::{compile, own_words, parser};

static IMAGE_TAG: LazyLock<Regex> =
    LazyLock::new(|| compile(r#"(?i)<img\b[^>]*?\ssrc\s*=\s*(?:"([^"]*)"|'([^']*)'|([^\s>]+))"#));
static ATTACHMENT: LazyLock<Regex> =
    LazyLock::new(|| compile(r"\S*(?:/user-attachments/|/uploads/[0-9a-f]{32}/)\S+"));
/// More digits would be a colour.
static REFERENCE: LazyLock<Regex> = LazyLock::new(|| {
    compile(
        r"(?:^|[^A-Za-z0-9_/&#.-])([A-Za-z0-9_.-]+(?:/[A-Za-z0-9_.-]+)+)?#([1-9][0-9]{0,4})(?:$|[^A-Za-z0-9_])",
    )
});
static ADDRESS: LazyLock<Regex> = LazyLock::new(|| {
    compile(r"(https?://[^/\s]+/)(\S+?)(?:/-)?/(?:issues|work_items)/([0-9]{1,18})")
});

#[derive(Debug, PartialEq)]
pub(super) enum Link {
    Picture(String),
    File(String),
    /// In the same repository.
    Issue(u64),
    /// An issue of another repository on the forge, as in `acme/web#3`.
    Elsewhere(String),
}

impl Link {
    pub(super) fn id(&self) -> String {
        match self {
            Self::Picture(address) | Self::File(address) => {
                format!("file/{}", Digest::of(address).short())
            }
            Self::Issue(number) => format!("issue/{number}"),
            Self::Elsewhere(name) => format!("issue/{}", Digest::of(name).short()),
        }
    }
}

/// The addresses of the pictures that a piece of HTML shows.
pub(crate) fn pictures_in(html: &str) -> impl Iterator<Item = String> {
    IMAGE_TAG
        .captures_iter(html)
        .filter_map(|it| Some(it.iter().skip(1).flatten().next()?.as_str().replace("&amp;", "&")))
}

/// `own` is the issue that the text is in.
pub(super) fn find(markdown: &str, own: &IssueRef) -> Vec<Link> {
    let (mut all, mut html) = (Vec::new(), String::new());
    for event in parser(markdown) {
        match event {
            Event::Start(Tag::Image { dest_url, .. }) => {
                all.push(Link::Picture(dest_url.into_string()))
            }
            Event::Html(piece) | Event::InlineHtml(piece) => html += &piece,
            _ => {}
        }
    }
    all.extend(pictures_in(&html).map(Link::Picture));
    let (words, home) = (own_words(markdown), ADDRESS.captures(&own.url));
    all.extend(ATTACHMENT.find_iter(&words).map(|it| Link::File(it.as_str().into())));
    let is_own_repo = |name: &str| {
        home.as_ref().is_some_and(|it| {
            format!("/{}", it[2].to_lowercase()).ends_with(&format!("/{}", name.to_lowercase()))
        })
    };
    let mut refer = |repo: Option<&str>, number: &str| match repo.filter(|it| !is_own_repo(it)) {
        Some(repo) => all.push(Link::Elsewhere(format!("{repo}#{number}"))),
        None => all.extend(number.parse().ok().filter(|it| *it != own.number).map(Link::Issue)),
    };
    for word in words.split([' ', ',', '\n']) {
        if let Some(found) = ADDRESS.captures(word) {
            if home.as_ref().is_some_and(|it| it[1] == found[1]) {
                refer(Some(&found[2]), &found[3]);
            }
        } else if let Some(found) = REFERENCE.captures(word).filter(|_| !word.contains("://")) {
            refer(found.get(1).map(|it| it.as_str()), &found[2]);
        }
    }
    all
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use tollgate_cases::{cases, markdown};

    use super::*;

    fn found(markdown: &str) -> Vec<Link> {
        find(markdown, &IssueRef { number: 1, url: "https://forge.test/acme/shop/issues/1".into() })
    }

    #[test]
    fn references_are_found_as_people_write_them_and_not_in_code_or_colours() {
        let text = "Like #2, (#3) and acme/shop#4. #5와 같음. https://forge.test/Acme/shop/issues/6#issuecomment-1\n\
                    [x](https://forge.test/acme/web/issues/7) #1 `#8` #333333 https://other.test/a/b/issues/9 https://a.test/#10";
        let same = (2..=6).map(Link::Issue);
        assert_eq!(found(text), Vec::from_iter(same.chain([Link::Elsewhere("acme/web#7".into())])));
    }

    #[test]
    fn pictures_and_attached_files_are_found_in_markdown_and_html() {
        let text = "![a](/a.png)\n\n<img width=\"4\"\n src='/b.png?x=1&amp;y' />\n\n[log](https://forge.test/user-attachments/files/1/a.log)";
        let [a, b, log] =
            ["/a.png", "/b.png?x=1&y", "https://forge.test/user-attachments/files/1/a.log"]
                .map(String::from);
        assert_eq!(found(text), [Link::Picture(a), Link::Picture(b), Link::File(log)]);
    }

    proptest! {
        #![proptest_config(cases(256))]

        #[test]
        fn a_reference_is_found_whatever_follows_its_paragraph(rest in markdown()) {
            let all = found(&format!("See #42.\n\n{rest}"));
            prop_assert!(all.contains(&Link::Issue(42)) && !all.contains(&Link::Issue(1)));
        }
    }
}
