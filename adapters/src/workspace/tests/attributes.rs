use super::*;

fn stored(world: &World, path: &str) -> Vec<u8> {
    let mut show = program("git");
    show.current_dir(&world.remote)
        .args(["show", &format!("{BRANCH}:{path}")])
        .output()
        .unwrap()
        .stdout
}

/// Writes each file again with the same bytes, as a formatter does.
fn rewrite(tree: &Path, names: &[&str]) {
    for path in names.iter().map(|name| tree.join(name)) {
        let content = fs::read(&path).unwrap();
        fs::remove_file(&path).and_then(|()| fs::write(&path, content)).unwrap();
    }
}

#[tokio::test]
async fn line_endings_are_converted_on_the_way_out_and_on_the_way_in() {
    let world = World::new();
    let attributes = "* text=auto\n*.cmd eol=crlf\n*.raw -text\n*.dat binary\n*.c ident\n";
    let base = [(".gitattributes", attributes), ("go.cmd", "1\r\n2\r\n"), ("v.c", "$Id$\n")];
    world.publish("develop", &base);
    let run = world.run().await;
    assert_eq!(
        (read(&run.tree, "go.cmd"), status(&run.tree)),
        ("1\r\n2\r\n".into(), String::new())
    );
    let expanded = read(&run.tree, "v.c");
    assert!(expanded.starts_with("$Id: "), "{expanded}");

    let (crlf, source) = ("1\r\nx\r\n", expanded + "more\n");
    let names = ["go.cmd", "new.md", "new.raw", "new.dat"];
    write(&run.tree, &names.map(|name| (name, crlf)));
    let change = run.deliver(&[("v.c", &source)]).await;
    assert_eq!(lines(&change)[0], ("go.cmd", Some(2)));
    assert_eq!(
        names.map(|it| stored(&world, it)),
        ["1\nx\n", "1\nx\n", crlf, crlf].map(str::as_bytes)
    );
    assert_eq!(stored(&world, "v.c"), b"$Id$\nmore\n");
    let checkout = run.open().await.checkout(&change.commit).await.unwrap();
    assert_eq!(
        [read(checkout.path(), "go.cmd"), read(checkout.path(), "new.md")],
        [crlf, "1\nx\n"]
    );
    assert_eq!(status(checkout.path()), "");
}

#[tokio::test]
async fn a_file_that_is_older_than_its_attributes_changes_only_if_it_is_edited() {
    let world = World::new();
    let names = ["a [1].cs", "edited.cs", "moved.cs", "auto.md", "raw.png"];
    world.publish("develop", &names.map(|name| (name, "1\r\n2\r\n")));
    write(&world.person, &[(".gitattributes", "*.cs text\n*.md text=auto\n*.png filter=lfs\n")]);
    git(&world.person, &["add", ".gitattributes"]);
    git(&world.person, &["commit", "-m", "Attributes"]);
    git(&world.person, &["push", "origin", "develop"]);
    let run = world.run().await;
    rewrite(&run.tree, &names);
    assert_eq!(status(&run.tree), "");
    assert_eq!(paths(&run.commit(&[]).await), [""; 0]);
    assert_eq!(on_a_worker(&run, |tree| rewrite(tree, &names)).await, "");

    fs::rename(run.tree.join("moved.cs"), run.tree.join("src/moved.cs")).unwrap();
    let change = run.deliver(&[("edited.cs", "1\r\nx\r\n"), ("auto.md", "1\r\nx\r\n")]).await;
    let expected = [("auto.md", 2), ("edited.cs", 4), ("moved.cs", 0), ("src/moved.cs", 0)];
    assert_eq!(lines(&change), expected.map(|(path, lines)| (path, Some(lines))));
    assert_eq!(
        [stored(&world, "edited.cs"), stored(&world, "auto.md")],
        [&b"1\nx\n"[..], b"1\r\nx\r\n"]
    );
}

#[tokio::test]
async fn a_change_of_the_attributes_changes_no_other_file() {
    let world = World::new();
    world.publish("develop", &[(".gitattributes", "*.txt eol=crlf\n")]);
    let run = world.run().await;
    rewrite(&run.tree, &["a.txt", "src/b.txt"]);
    fs::remove_file(run.tree.join(".gitattributes")).unwrap();
    assert_eq!(paths(&run.commit(&[]).await), [".gitattributes"]);
}

#[tokio::test]
async fn a_file_is_stored_in_utf_8_and_one_that_is_not_in_its_encoding_is_named() {
    let world = World::new();
    let attributes = "*.rc working-tree-encoding=UTF-16LE\n";
    world.publish("develop", &[(".gitattributes", attributes), ("a.rc", "a\0\n\0")]);
    let run = world.run().await;
    assert_eq!(read(&run.tree, "a.rc"), "a\0\n\0");
    write(&run.tree, &[("a.rc", "b\0\n\0"), ("odd.rc", "odd")]);
    assert_fails(
        run.try_commit().await,
        FailureKind::Permanent,
        &["odd.rc", "working-tree-encoding"],
    );
    assert_eq!(paths(&run.deliver(&[]).await), ["a.rc"]);
    assert_eq!(stored(&world, "a.rc"), b"b\n");
    assert_eq!(read(Path::new(&run.remove().await.unwrap()), "odd.rc"), "odd");
}
