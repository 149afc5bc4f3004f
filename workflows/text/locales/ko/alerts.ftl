# What the sender of alerts says itself.

alerts_held_back = 하루 동안 “{ $kind }” 종류의 경보가 { $count }건을 넘어 더 이상 올리지 않습니다. 모든 경보는 Tollgate의 로그에서 확인할 수 있습니다.
alerts_chat_silent = 채팅 서비스에서 응답이 없었습니다.
