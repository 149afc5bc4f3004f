//! What steps leave in a worktree for each other, and what is left of it in the end.

use rustix::process::Signal;
use serde_json::json;

use super::*;

#[tokio::test]
async fn only_a_writable_worktree_keeps_what_its_steps_change() {
    let (site, _agent) = sandboxed_site().await;
    site.git(&["branch", "other"]).await;
    let mut steps =
        String::from("[worktrees.seen]\nbranch = 'other'\n[worktrees.kept]\nwritable = true\n");
    for worktree in ["seen", "kept"] {
        let on = format!("body = 'script'\nworktree = '{worktree}'");
        // The second fails. Either would find the other's `busy` if they did not take turns.
        let before_b = if worktree == "kept" { "kept_a" } else { "start" };
        for (name, after, code) in [("a", "start", 0), ("b", before_b, 1)] {
            steps += &format!(
                "[steps.{worktree}_{name}]\nafter = '{after}'\n{on}\ncontinue_on_fail = true\n\
                 run = 'mkdir busy && sleep 0.1 && touch {name}.new .workspace/{name} && rmdir busy; exit {code}'\n"
            );
        }
        steps += &format!(
            "[steps.{worktree}]\nafter = ['{worktree}_a', '{worktree}_b']\nkind = 'join'\n{on}\n\
             run = 'echo *.new .workspace/* $(git branch --show-current) $(git rev-list --count HEAD)'\n"
        );
    }
    steps += "[steps.last]\nkind = 'join'\nafter = ['seen', 'kept']\nbody = 'set'\nvalue = 1";
    define(&site, &steps, "[seen, kept]");
    let config = written(&site, "../shop/tollgate.toml");
    site.write("tollgate.toml", config + "parallel = 4\n");
    let refs = site.git(&["for-each-ref"]).await;

    let kept = "a.new b.new .workspace/a .workspace/b develop 2";
    assert_eq!(result_of(&site, "own", &[]).await, json!(["*.new .workspace/* other 1", kept]));
    assert!(held_in(&site, "runs").is_empty());
    let [patch] = held_in(&site, "saved").try_into().unwrap();
    assert!(patch.to_str().unwrap().ends_with(".kept.patch"));
    assert_has(&fs::read_to_string(patch).unwrap(), &["a.new", "b.new"]);
    assert_eq!(site.git(&["for-each-ref"]).await, refs);
}

#[tokio::test]
async fn agents_share_a_worktree_and_a_conversation_across_a_kill() {
    let (site, agent) = sandboxed_site().await;
    let shared = "body = 'agent'\nworktree = 'shared'";
    let steps = format!(
        "[worktrees.shared]\nwritable = true\n\
         [steps.first]\nafter = 'start'\n{shared}\nconversation = 'talk'\nprompt = 'Name a fruit'\n\
         [steps.second]\nafter = 'first'\n{shared}\nconversation = 'talk'\nprompt = 'Its colour?'\n\
         [steps.third]\nafter = 'second'\n{shared}\nconversation = 'talk'\nprompt = 'Thanks'\n\
         [steps.last]\nafter = 'third'\nbody = 'agent'\nprompt = 'Look around'"
    );
    define(&site, &steps, "[second.text, second.files, last.text, last.files]");
    agent.does("first", "echo Quince | tee fruit.txt");
    agent.does("second", "[ -e $here/once ] || { echo y >$here/once; sleep 600; }; wc -l <fruit.txt >count.txt; echo Yellow");
    agent.does("third", "");
    agent.does("last", "echo *.txt; touch stray.txt");
    run_until(&site, "once").await.end_by(Signal::KILL).await;
    site.run(&["resume"]).await.exits(0).shows("changes are saved in");

    assert_eq!(written(&site, "first.prompt"), "Name a fruit");
    let prompt = written(&site, "third.prompt");
    let is_said = |line: &&str| !line.is_empty() && !line.starts_with('#');
    let said = Vec::from_iter(prompt.lines().skip(1).filter(is_said));
    assert_eq!(said, ["Name a fruit", "Quince", "Its colour?", "Yellow", "Thanks"]);
    assert_eq!(written(&site, "last.prompt"), "Look around");
    let expected = json!(["Yellow", ["count.txt", "fruit.txt"], "*.txt", []]);
    assert_eq!(result_of(&site, "own", &[]).await, expected);
}

#[tokio::test]
async fn a_kill_leaves_nothing_in_a_read_only_one_and_cancel_removes_all() {
    let (site, _agent) = sandboxed_site().await;
    let steps = "[worktrees.seen]\n[worktrees.kept]\nwritable = true\n\
        [steps.look]\nafter = 'start'\nbody = 'script'\nworktree = 'seen'\n\
        run = 'echo *.new >>$OUTSIDE/found; touch a.new; [ -e $OUTSIDE/once ] || { echo y >$OUTSIDE/once; sleep 600; }'\n\
        [steps.last]\nafter = 'look'\nbody = 'script'\nworktree = 'kept'\n\
        run = 'echo Half done >b.new; exit 1'";
    define(&site, steps, "last");
    run_until(&site, "once").await.end_by(Signal::KILL).await;
    site.run(&["resume"]).await.exits(1);
    assert_eq!(written(&site, "found"), "*.new\n*.new\n");
    assert_eq!(held_in(&site, "runs").len(), 2);

    site.run(&["cancel", &site.latest_id().await]).await.exits(0);
    assert!(held_in(&site, "runs").is_empty());
    let [patch] = held_in(&site, "saved").try_into().unwrap();
    assert_has(&fs::read_to_string(patch).unwrap(), &["+Half done"]);
}

#[tokio::test]
async fn a_pull_request_on_github_is_checked_out_though_no_branch_has_it() {
    let world = crate::unserved(Default::default()).await;
    crate::delivery::equip(&world).await;
    let site = &world.site;
    site.commit(&[("fork.txt", "From a fork\n")]).await;
    site.git(&["push", "-q", "../remote.git", "HEAD:refs/pull/7/head"]).await;
    let looks = "[steps.last]\nafter = 'start'\nbody = 'script'\nworktree = 'head'\n\
        run = 'cat $(git diff --name-only origin/develop...HEAD)'\n[worktrees.head]";
    define(site, &format!("{looks}\npr = 7"), "last");
    assert_eq!(result_of(site, "own", &[]).await, "From a fork");
    for (source, problem) in
        [("pr = 8", "pull request #8"), ("branch = 'gone'", "has no branch gone")]
    {
        define(site, &format!("{looks}\n{source}"), "last");
        site.run(&RUN).await.exits(1).shows(problem);
    }
}

#[tokio::test]
async fn one_that_is_gone_comes_back_at_its_commit_and_with_the_work_of_earlier_steps() {
    let (site, agent) = sandboxed_site().await;
    let on = "worktree = 'kept'";
    let steps = format!(
        "[worktrees.kept]\nwritable = true\n\
         [steps.first]\nafter = 'start'\n{on}\nbody = 'agent'\nprompt = 'Name a fruit'\n\
         [steps.second]\nafter = 'first'\n{on}\nbody = 'script'\nidempotent = false\n\
         run = 'echo sent >>$OUTSIDE/sent; touch sent.txt'\n\
         [steps.third]\nafter = 'second'\n{on}\nbody = 'script'\nrun = 'echo Pear >>fruit.txt'\n\
         [steps.last]\nafter = 'third'\n{on}\nbody = 'script'\n\
         run = '[ -e $OUTSIDE/once ] || {{ echo y >$OUTSIDE/once; sleep 600; }}; echo *.txt $(cat fruit.txt)'"
    );
    define(&site, &steps, "last");
    agent.does("first", "echo Quince >>fruit.txt");
    run_until(&site, "once").await.end_by(Signal::KILL).await;
    fs::remove_dir_all(site.data().join("work")).unwrap();
    site.commit(&[("later.txt", "The branch has moved\n")]).await;

    site.run(&["resume"]).await.exits(1).shows("lacks work of the step second");
    site.run(&["retry", &site.latest_id().await]).await.exits(0);
    let ended = site.events("pipeline.done").await;
    assert!(ended.iter().any(|it| it["value"] == "\"fruit.txt Quince Pear\""), "{ended:?}");
    assert_eq!((agent.stages(), written(&site, "sent")), ("first first".into(), "sent\n".into()));
}

#[tokio::test]
async fn ignored_files_outlast_a_backup_and_are_made_again_if_the_tree_is_lost() {
    let (site, _agent) = sandboxed_site().await;
    site.commit(&[(".gitignore", "*.out\n")]).await;
    let steps = "[worktrees.kept]\nwritable = true\n\
        [steps.build]\nafter = 'start'\nbody = 'script'\nworktree = 'kept'\n\
        run = 'echo built | tee -a $OUTSIDE/builds >a.out'\n\
        [steps.last]\nafter = 'build'\nbody = 'script'\nworktree = 'kept'\n\
        run = 'cat a.out >>$OUTSIDE/found; exit 1'";
    define(&site, steps, "last");
    site.run(&RUN).await.exits(1);
    let retry = async || site.run(&["retry", &site.latest_id().await]).await.exits(1);

    site.run(&["backup", "../backup"]).await.exits(0);
    fs::remove_dir_all(site.data()).unwrap();
    site.run(&["restore", "../backup"]).await.exits(0);
    retry().await;
    assert_eq!(written(&site, "builds"), "built\n");

    let [worktree] = held_in(&site, "runs").try_into().unwrap();
    fs::remove_dir_all(worktree.join("tree")).unwrap();
    retry().await;
    assert_eq!(written(&site, "builds"), "built\n".repeat(2));
    assert_eq!(written(&site, "found"), "built\n".repeat(3));
}
