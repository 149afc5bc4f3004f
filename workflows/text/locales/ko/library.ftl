# Notion and Figma. A message with `doing` in its id follows "refused to" in English, and is a noun in Korean.

library_doing_whose_token = 토큰 소유자 확인
notion_doing_search = 검색
notion_doing_page = 페이지 조회
notion_doing_database = 데이터베이스 조회
notion_doing_rows = 데이터베이스 행 목록 조회
notion_not_shared = Tollgate에 공유되지 않았거나 삭제된 페이지입니다.
notion_remedy_share = Notion에서 페이지의 ••• 메뉴를 열고 ‘연결’을 선택한 뒤, 이 페이지나 상위 페이지에 Tollgate 연결을 추가해 주세요.
notion_remedy_capability = 연결에 ‘콘텐츠 읽기’ 기능을 허용해 주세요.
figma_doing_read = 디자인 조회
figma_doing_render = 디자인 렌더링
figma_too_slow = Figma가 제한 시간 안에 디자인을 보내지 않았습니다.
figma_too_large = 최상위 레이어만으로도 너무 커서 읽을 수 없습니다.
figma_no_node = Figma 파일에 { $node } 노드가 없습니다. 프레임을 선택하고 “Copy link to selection”으로 링크를 복사해 주세요.
figma_remedy_frame = 프레임 하나를 선택하고 “Copy link to selection”으로 링크를 복사해 주세요.
figma_remedy_token = Figma 토큰은 최대 90일 동안 유효합니다. Settings의 Security에서 file_content:read 권한으로 새 토큰을 만들어 FIGMA_TOKEN에 설정한 뒤 Tollgate를 재시작해 주세요.
figma_remedy_scope = FIGMA_TOKEN에 file_content:read 권한이 있는지, 토큰 소유자가 이 파일을 열 수 있는지 확인해 주세요.
figma_remedy_share = 링크를 확인하고, FIGMA_TOKEN의 소유자에게 파일을 공유해 주세요.
