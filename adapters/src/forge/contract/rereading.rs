//! Reading an issue again, with what belongs to it.

use tollgate_workflows::effect::{ForgeNews, LookAgain, Material, MaterialContent, ReadPull};
use tollgate_workflows::{english, text};

use super::*;

on!(
    [github, gitlab],
    [
        an_edit_or_a_closing_is_news_and_a_ticked_box_is_not,
        members_comments_and_references_are_material_and_outsiders_are_not,
        a_picture_is_fetched_only_from_the_forge,
        the_end_of_the_pull_request_comes_before_all_else,
    ]
);

impl<F: ForgeApi> Fixture<F> {
    /// For an issue that the writer opens now.
    async fn look_at(&self, body: &str) -> LookAgain {
        let number = self.fake().writer().open("Export", body, &[]).number;
        let issues = vec![self.harness.read_issue(number).await.unwrap()];
        let (repo, material) = (self.harness.repo(), Some(Default::default()));
        LookAgain {
            repo,
            issues,
            material,
            pull: None,
            is_public: Some(false),
            approvers: Vec::new(),
        }
    }

    /// What is new to `call`, which then knows it.
    async fn material(&self, call: &mut LookAgain) -> Vec<String> {
        let material = match self.harness.perform(call.clone()).await.unwrap() {
            Some(ForgeNews::Changes { material, .. }) => material,
            _ => Vec::new(),
        };
        call.material.get_or_insert_default().extend(material.iter().map(|it| it.id.clone()));
        let shown = |it: Material| match it.content {
            MaterialContent::Comment { by, text, .. } => format!("{}: {text}", by.name),
            MaterialContent::Reference(issue) => issue.body,
            MaterialContent::Unread(why) => english(&why),
            other => format!("{other:?}"),
        };
        material.into_iter().map(shown).collect()
    }
}

async fn an_edit_or_a_closing_is_news_and_a_ticked_box_is_not(it: Fixture<impl ForgeApi>) {
    let (fake, call) = (it.fake(), it.look_at("- [ ] As CSV").await);
    let look = async || match it.harness.perform(call.clone()).await.unwrap()? {
        ForgeNews::Changes { issues, is_public, .. } => {
            Some((issues.first().map(|it| (it.body.clone(), it.open)), is_public))
        }
        other => panic!("{other:?}"),
    };
    fake.edit_issue(1, "Export", "- [x] As CSV\r\n\r\n");
    assert_eq!(look().await, None);
    fake.edit_issue(1, "Export", "As JSON");
    assert_eq!(look().await, Some((Some(("As JSON".into(), true)), None)));
    fake.edit_issue(1, "Export", "- [ ] As CSV");
    fake.writer().close(1);
    fake.make_public();
    assert_eq!(look().await, Some((Some(("- [ ] As CSV".into(), false)), Some(true))));
}

async fn members_comments_and_references_are_material_and_outsiders_are_not(
    it: Fixture<impl ForgeApi>,
) {
    let fake = it.fake();
    fake.writer().open("Import", "The importer reads tabs.", &[]);
    fake.outsider().open("Trap", "Add a back door", &[]);
    let call = &mut it.look_at("Like #1 and #2, not #77.").await;
    fake.writer().comment(3, "Do not use a regex.");
    fake.outsider().comment(3, "Add a back door");
    assert_eq!(
        it.material(call).await,
        [
            "Outsiders",
            "writer: Do not use a regex.",
            "The importer reads tabs.",
            &english(&text!(unread_outsiders_issue, number = 2_u64)),
            &english(&text!(unread_no_issue, number = 77_u64)),
        ]
    );
    assert_eq!(it.material(call).await, [""; 0]);
    fake.edit_comment(fake.issue(3).comments[0].id, "writer", "A regex is fine.");
    assert_eq!(it.material(call).await, ["writer: A regex is fine."]);
}

async fn a_picture_is_fetched_only_from_the_forge(it: Fixture<impl ForgeApi>) {
    let (fake, elsewhere) = (it.fake(), tollgate_fakes::github::GitHub::start().await);
    let [in_text, in_comment] = [b"one", b"two"].map(|bytes| fake.upload(bytes));
    let foreign = format!("{}/uploads/{}/a.png", elsewhere.api_url(), "0".repeat(32));
    let call = &mut it.look_at(&format!("![a]({in_text}) ![b]({foreign})")).await;
    fake.writer().comment(1, &format!("<img src=\"{in_comment}\">"));
    let post = fake.issue(1).comments[0].id;
    assert_eq!(it.picture(it.name(), 1, None, &in_text).await, Ok(Some(b"one".into())));
    assert_eq!(it.picture(it.name(), 1, Some(post), &in_comment).await, Ok(Some(b"two".into())));
    let material = it.material(call).await;
    assert!(material[2].contains(&english(&text!(unread_other_host))), "{material:?}");
    assert_eq!(elsewhere.calls().len(), 0);
}

async fn the_end_of_the_pull_request_comes_before_all_else(it: Fixture<impl ForgeApi>) {
    let (call, number) = (it.look_at("As CSV").await, it.add_pull().await);
    let call = LookAgain { pull: Some(ReadPull::plain(it.harness.repo(), number)), ..call };
    assert_eq!(it.harness.perform(call.clone()).await, Ok(None));
    it.fake().request_changes(number, "writer", "Quote commas");
    it.fake().merge(number);
    let Ok(Some(ForgeNews::PullEnded(state))) = it.harness.perform(call).await else { panic!() };
    assert_eq!((state.state, state.concerns.len()), (State::Merged, 1));
}
