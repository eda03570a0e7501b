"""What Windows calls the paging file in its users' languages, and the code pages they use."""

# A failed DLL load prints the text of error 1455 without its number.
PAGING_FILE = (
    "paging file",
    "页面文件",
    "分頁檔",
    "頁面檔",
    "ページング ファイル",
    "페이징 파일",
    "Файл подкачки",
    "Файл довантаження",
    "Auslagerungsdatei",
    "fichier de pagination",
    "archivo de paginación",
    "arquivo de paginação",
    "ficheiro de paginação",
    "file di paging",
    "Plik stronicowania",
    "Stránkovací soubor",
    "disk belleği",
    "wisselbestand",
    "Växlingsfilen",
    "lapozófájl",
)

CODE_PAGES = (
    *("cp1252", "gb18030", "cp932", "cp949", "cp950", "cp1251", "cp866", "cp1250", "cp1254"),
    *("cp850", "cp852", "cp1253", "cp1255", "cp1256", "cp874"),
)
