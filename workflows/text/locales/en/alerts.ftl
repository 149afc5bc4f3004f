# What the sender of alerts says itself.

alerts_held_back = There have been over { $count } alerts of the kind “{ $kind }” within a day, so more are held back. Tollgate's log has them all.
alerts_chat_silent = The chat did not answer.
