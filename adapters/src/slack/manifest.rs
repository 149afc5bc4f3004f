//! The manifest from which a person creates the Slack app.

use serde_json::{Value, json};
use tollgate_workflows::{Language, Text, text};

use super::Commands;

/// The bot's scopes, each with what fails without it.
pub(super) const SCOPES: [(&str, &str); 15] = [
    ("commands", "slash commands"),
    ("chat:write", "posting cards"),
    ("app_mentions:read", "hearing mentions"),
    ("channels:history", "reading a thread, and finding a card after a crash"),
    ("groups:history", "the same in a private channel"),
    ("im:history", "direct messages"),
    ("mpim:history", "reading a group's direct messages"),
    ("reactions:write", "showing that a mention is being worked on"),
    ("users:read", "telling members from guests, and names and time zones"),
    ("files:read", "reading the files in a thread"),
    ("im:write", "telling someone that their channel cannot be posted to"),
    ("files:write", "attaching a long draft or a QR code"),
    ("usergroups:read", "approver groups"),
    ("channels:read", "doctor's check of channels"),
    ("groups:read", "doctor's check of private channels"),
];

/// For Socket Mode, or with `public_url` for signed HTTP.
pub fn manifest(commands: &Commands, public_url: Option<&str>, language: Language) -> Value {
    let with_url = |mut settings: Value, key: &str, route: &str| {
        if let Some(url) = public_url {
            settings[key] = json!(format!("{}/slack/{route}", url.trim_end_matches('/')));
        }
        settings
    };
    let command = |(name, description, hint): (&String, Text, Text)| {
        let (description, hint) = (language.plain(&description), language.plain(&hint));
        let mut command =
            json!({ "command": name, "description": description, "should_escape": false });
        if !hint.is_empty() {
            command["usage_hint"] = json!(hint);
        }
        with_url(command, "url", "commands")
    };
    let commands = [
        (&commands.feat, text!(slack_command_feat), text!(slack_command_feat_usage)),
        (&commands.fix, text!(slack_command_fix), text!(slack_command_fix_usage)),
        (&commands.refactor, text!(slack_command_refactor), text!(slack_command_refactor_usage)),
        (&commands.deliver, text!(slack_command_deliver), text!(slack_command_deliver_usage)),
        (&commands.drop, text!(slack_command_drop), Text::default()),
        (&commands.pipeline, text!(slack_command_pipeline), text!(slack_command_pipeline_usage)),
    ];
    json!({
        "display_information": { "name": "Tollgate", "description": language.plain(&text!(slack_app_description)) },
        "features": {
            "app_home": { "home_tab_enabled": true, "messages_tab_enabled": true, "messages_tab_read_only_enabled": false },
            "bot_user": { "display_name": "tollgate", "always_online": true },
            "slash_commands": commands.map(command),
        },
        "oauth_config": { "scopes": { "bot": SCOPES.map(|(scope, _)| scope) } },
        "settings": {
            "event_subscriptions": with_url(json!({ "bot_events": ["app_home_opened", "app_mention", "message.channels", "message.groups", "message.im", "message.mpim"] }), "request_url", "events"),
            "interactivity": with_url(json!({ "is_enabled": true }), "request_url", "interactions"),
            "socket_mode_enabled": public_url.is_none(),
        },
    })
}
