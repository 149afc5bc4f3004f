//! Whose name is on our commits, and when the token ends.

use super::*;
use crate::workspace::{Author, GitCredential};

#[tokio::test]
async fn the_author_is_the_account_with_its_commit_email() {
    let it = gitlab().await;
    let author = |email: &str| Author { name: fake::TOKEN_NAME.into(), email: email.into() };
    assert_eq!(it.author().await, Ok(author(fake::TOKEN_EMAIL)));
    let private = it.fake().gitlab().0.use_private_commit_email();
    assert_eq!(it.author().await, Ok(author(&private)));
}

#[tokio::test]
async fn a_token_ends_as_its_day_of_expiry_begins() {
    let it = gitlab().await;
    let server = it.fake().gitlab().0;
    assert_eq!(it.token_expiry().await, Ok(None));
    server.set_token(&["api"], Some("2031-03-09"));
    assert_eq!(it.token_expiry().await, Ok("2031-03-09T00:00:00Z".parse().ok()));
    server.set_permissions(&["User: Read"]);
    assert_eq!(it.token_expiry().await, Ok(None), "it may not ask");
}
