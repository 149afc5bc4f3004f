//! Which language is spoken, and what becomes of a gate when that changes. That all of a Korean
//! run is in Korean is checked for every story, by its `twin`.

use super::steps::*;
use super::story::{Step, given};
use super::twin::korean;
use crate::Language;

fn speaks(language: Language) -> Step {
    setting(move |story| story.policy.language = language)
}

#[test]
fn a_request_in_korean_is_asked_about_and_filed_in_korean() {
    let story = given([speaks(korean()), requested(), drafted(1)]);
    assert_eq!(story.card().title.unwrap(), "이 이슈를 만들까요?");
    let (issue, credit) = story.when(accept(REQUESTER, 1)).order();
    assert!(issue.body.starts_with("## 개요\n\nTake 1."), "{}", issue.body);
    assert!(credit.contains("requester 님이 승인했습니다"), "{credit}");
}

#[test]
fn a_repositorys_own_language_comes_first() {
    for (all, own) in [(Language::default(), korean()), (korean(), Language::default())] {
        let own_language = configured(move |repo| repo.language = Some(own));
        let story = given([in_one_language(), speaks(all), own_language, requested(), drafted(1)]);
        assert_eq!((story.card().language, story.policy.language_in("C1")), (own, own));
        assert_eq!(story.policy.language_in("C2"), all);
    }
}

#[test]
fn what_a_gate_has_shown_is_still_what_is_approved_after_the_language_has_changed() {
    let story = given([requested(), drafted(1)]);
    let shown = story.card().body;
    let story = story.when(speaks(korean()));
    assert_eq!((story.card().language, &story.card().body), (korean(), &shown));
    assert!(shown.ends_with(&story.when(accept(REQUESTER, 1)).order().0.body));
}
