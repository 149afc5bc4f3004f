use super::super::info::MAX_TEXT_BYTES;
use super::*;

#[tokio::test]
async fn the_glossary_is_cut_to_its_best_sections() {
    let world = World::new();
    world.publish("develop", &[("README.md", "# Shop")]);
    assert_eq!(world.run().await.info.glossary, None);

    let shipping = "Parcels leave the warehouse. ".repeat(30);
    let text = format!("## Shipping\n\n{shipping}\n\n## Payments\n\nA refund undoes a charge.\n");
    world.publish("develop", &[("GLOSSARY.md", &text)]);
    let glossary = world.run().await.info.glossary.unwrap();
    assert!(glossary.shortened && glossary.text.contains("A refund undoes a charge."));
    assert!(glossary.text.chars().count() <= 400);
    assert_eq!(glossary.headings, ["Shipping", "Payments"]);
}

#[tokio::test]
async fn instructions_have_no_twins_no_outside_files_and_a_limit() {
    let world = World::new();
    write(world.top.path(), &[("outside.md", "private")]);
    fs::create_dir(world.person.join(".github")).unwrap();
    symlink("docs/rules.md", world.person.join("AGENTS.md")).unwrap();
    symlink("AGENTS.md", world.person.join("CLAUDE.md")).unwrap();
    let copilot = world.person.join(".github/copilot-instructions.md");
    symlink(world.top.path().join("outside.md"), copilot).unwrap();
    world.publish("develop", &[("docs/rules.md", "Be brief.")]);
    assert_eq!(
        world.run().await.info.instructions,
        [("AGENTS.md".into(), "Be brief.".into())].into()
    );

    fs::remove_file(world.person.join("CLAUDE.md")).unwrap();
    world.publish("develop", &[("CLAUDE.md", &"規則です。\n".repeat(MAX_TEXT_BYTES))]);
    let text = &world.run().await.info.instructions["CLAUDE.md"];
    assert!(text.ends_with("規則です。\n\n(Cut here. The rest is in CLAUDE.md.)"));
    assert!(text.len() < MAX_TEXT_BYTES + 100);
}

#[tokio::test]
async fn a_missing_command_fails_until_it_is_committed() {
    let (world, worktree) = (World::new(), worktree());
    let asked = Preparation { commands: vec!["team:plan".into()], ..asked() };
    let attempt = async || start(&world.workspaces, worktree.clone(), &asked).await;
    let path = ".claude/commands/team/plan.md";
    assert_fails(
        attempt().await,
        FailureKind::Permanent,
        &["/team:plan", path, "develop", "retry"],
    );

    world.publish("develop", &[(path, &"x".repeat(MAX_TEXT_BYTES + 1))]);
    assert_fails(attempt().await, FailureKind::Permanent, &[path, "limit of 64 KB"]);

    world.publish("develop", &[(path, "Plan #$ARGUMENTS")]);
    let info = attempt().await.unwrap().info;
    assert_eq!([&info.commands["team:plan"], &info.branch], ["Plan #$ARGUMENTS", BRANCH]);
}

#[tokio::test]
async fn the_template_is_found_where_github_looks() {
    let world = World::new();
    for (path, is_used) in [
        ("src/pull_request_template.md", false),
        (".github/PULL_REQUEST_TEMPLATE/one.md", true),
        (".github/PULL_REQUEST_TEMPLATE/two.md", false),
        ("docs/pull_request_template.txt", true),
        ("PULL_REQUEST_TEMPLATE.md", true),
        (".github/Pull_Request_Template.md", true),
    ] {
        world.publish("develop", &[(path, path)]);
        assert_eq!(world.run().await.info.pull_template.as_deref(), is_used.then_some(path));
    }
}
