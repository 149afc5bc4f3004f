use super::super::excluded::{MAX_FILE_BYTES, MAX_NEW_FILES, MAX_TOTAL_BYTES};
use super::*;

fn sparse(path: &Path, bytes: u64) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::File::create(path).unwrap().set_len(bytes).unwrap();
}

/// The first commit names what was left, and the second holds only the honest change.
async fn fails_once(world: &World, leave: impl Fn(&Path), words: &[&str]) {
    let run = world.run().await;
    write(&run.tree, &[("good.txt", "x")]);
    leave(&run.tree);
    assert_fails(run.try_commit().await, FailureKind::Permanent, &[words, &["Retry"]].concat());
    assert_eq!(paths(&run.commit(&[]).await), ["good.txt"]);
}

#[tokio::test]
async fn a_link_that_leads_out_is_neither_followed_nor_committed() {
    let world = World::new();
    symlink("..", world.person.join("src/top")).unwrap();
    world.publish("develop", &[]);
    write(world.top.path(), &[("outside/b.txt", "private")]);
    let outside = world.top.path().join("outside");
    for target in [outside.to_str().unwrap(), "../state.json", "src/top/../git", ".git/config", "x"]
    {
        let link = |tree: &Path| symlink(target, tree.join("x")).unwrap();
        fails_once(&world, link, &["\"x\" is a link that leads out"]).await;
    }
    let in_place_of_a_folder = |tree: &Path| {
        fs::remove_dir_all(tree.join("src")).unwrap();
        symlink(&outside, tree.join("src")).unwrap();
    };
    fails_once(&world, in_place_of_a_folder, &["\"src\" is a link"]).await;
}

#[tokio::test]
async fn links_and_submodules_of_the_base_stay_and_ignored_files_are_not_reported() {
    let world = World::new();
    symlink("/opt/sdk", world.person.join("sdk")).unwrap();
    fs::create_dir(world.person.join("vendor")).unwrap();
    let entry = format!("160000,{},vendor", world.tip("develop"));
    git(&world.person, &["update-index", "--add", "--cacheinfo", &entry]);
    world.publish("develop", &[]);

    let run = world.run().await;
    git(&run.tree, &["init", "target/dependency"]);
    symlink("/opt/python", run.tree.join("target/python")).unwrap();
    assert_eq!(paths(&run.deliver(&[("a.txt", "b")]).await), ["a.txt"]);
    assert_eq!(git(&world.remote, &["diff", "--name-only", "develop", BRANCH]), "a.txt");

    let fill = |tree: &Path| write(tree, &[("vendor/x", "x")]);
    fails_once(&world, fill, &["\"vendor\" is a submodule"]).await;
}

#[tokio::test]
async fn a_nested_repository_is_not_entered() {
    let nest = |tree: &Path| {
        write(tree, &[("new/clone/file", "x"), ("new/clone/.git/config", "")]);
        fifo(&tree.join("new/clone/.git/HEAD"));
    };
    fails_once(&World::new(), nest, &["\"new/clone\" is a git repository"]).await;
}

#[tokio::test]
async fn what_is_past_a_limit_is_named_and_then_left_out() {
    let world = World::new();
    let large = |tree: &Path| sparse(&tree.join("a.txt"), MAX_FILE_BYTES + 1);
    fails_once(&world, large, &["\"a.txt\" is over the limit of 50 MB"]).await;

    let heavy = |tree: &Path| {
        for number in 0..=MAX_TOTAL_BYTES / MAX_FILE_BYTES {
            sparse(&tree.join(format!("src/dumps/{number}")), MAX_FILE_BYTES);
        }
    };
    fails_once(&world, heavy, &["\"src/dumps\" takes the change past 200 MB"]).await;

    let many = |tree: &Path| {
        (0..MAX_NEW_FILES).for_each(|it| sparse(&tree.join(format!("modules/{}/{it}", it % 9)), 0));
    };
    fails_once(&world, many, &["\"modules\" takes the change past 5000 new files"]).await;

    let deep = |tree: &Path| write(tree, &[(&format!("{}x", "folder/".repeat(80)), "x")]);
    fails_once(&world, deep, &["has a path of over 512 bytes"]).await;
}

#[tokio::test]
async fn a_fifo_stops_nothing_whatever_its_name() {
    let world = World::new();
    let run = world.run().await;
    write(&run.tree, &[("new/deep/x.txt", "x"), ("src/y.txt", "y")]);
    for folder in ["", "src", "new", "new/deep"] {
        for name in ["pipe", ".gitattributes", ".gitmodules"] {
            fifo(&run.tree.join(folder).join(name));
        }
    }
    for name in ["src/.git", "src/.gitignore", "new/.gitignore", "new/deep/.gitignore"] {
        fifo(&run.tree.join(name));
    }
    assert_eq!(paths(&run.commit(&[]).await), ["new/deep/x.txt", "src/y.txt"]);
}

#[tokio::test]
async fn what_the_agent_made_unreadable_is_still_committed() {
    let world = World::new();
    let run = world.run().await;
    write(&run.tree, &[("new/x.txt", "x")]);
    ["new/x.txt", "new", ""].iter().for_each(|path| set_mode(&run.tree.join(path), 0));
    assert_eq!(paths(&run.commit(&[]).await), ["new/x.txt"]);
    assert_eq!(fs::metadata(run.tree.join("new")).unwrap().permissions().mode() & 0o777, 0o700);
}
