"""Names that mark spoken word or Christmas music. Each pattern matches a whole normalized key."""

import re

_SPEECH = (
    "audio(?:book|livre|libro|livro|boek|drama)s?|podcasts?|podiobooks?|h(?:ö|oe?)rb(?:ü|ue?)ch(?:er)?"
    "|h(?:ö|oe?)rspiele?|livres?audio|luisterboek(?:en)?|ljudb(?:ok|[öo]cker)"
    "|аудиокниг[аи]|подкасты?|オーディオブック|ポッドキャスト|有声书|有聲書|播客|오디오북"
)
SPOKEN_DIRECTORY = re.compile(_SPEECH)
SPOKEN_GENRE = re.compile(
    f"{_SPEECH}|spoken(?:word)?|speech|booksandspoken|spokenandaudio|audiotheat(?:re|er)|radioplay"
)

_CHRISTMAS = "christmas|xmas|weihnacht(?:en|slieder|smusik)|navidad|kerstmuziek|julmusik|クリスマス"
_QUALIFIERS = (
    "the|a|of|merry|very|special|best|greatest|ultimate|essential|classics?|traditional|white"
    r"|music|songs?|carols?|album|hits|collection|favou?rites|time|vol(?:ume)?|\d"
)
_STYLES = "pop|rock|jazz|classical|country|soul|randb|folk|modern|religious|childrens"
# An album or a directory: "The Christmas Album", but not "Christmas Island".
CHRISTMAS_NAME = re.compile(f"(?:{_QUALIFIERS}){{0,4}}(?:{_CHRISTMAS})(?:{_QUALIFIERS}){{0,6}}")
CHRISTMAS_GENRE = re.compile(
    f"{CHRISTMAS_NAME.pattern}|(?:{_CHRISTMAS}|holiday)(?:{_STYLES})|holidays?(?:music)?|noel|carols"
)
# Standards, which also occur on ordinary albums and under ordinary genres.
CHRISTMAS_TITLES = (
    "All I Want for Christmas Is You",
    "Away in a Manger",
    "Blue Christmas",
    "Carol of the Bells",
    "Christmas (Baby Please Come Home)",
    "Deck the Halls",
    "Do They Know It's Christmas?",
    "Driving Home for Christmas",
    "Fairytale of New York",
    "Feliz Navidad",
    "Frosty the Snowman",
    "God Rest Ye Merry Gentlemen",
    "Happy Xmas (War Is Over)",
    "Hark! The Herald Angels Sing",
    "Have Yourself a Merry Little Christmas",
    "I'll Be Home for Christmas",
    "It's Beginning to Look a Lot Like Christmas",
    "Jingle Bell Rock",
    "Jingle Bells",
    "Last Christmas",
    "Let It Snow! Let It Snow! Let It Snow!",
    "Merry Xmas Everybody",
    "O Come, All Ye Faithful",
    "O Holy Night",
    "O Little Town of Bethlehem",
    "Rockin' Around the Christmas Tree",
    "Rudolph the Red-Nosed Reindeer",
    "Santa Baby",
    "Santa Claus Is Coming to Town",
    "Silent Night",
    "Stille Nacht",
    "The Christmas Song",
    "The First Noel",
    "The Little Drummer Boy",
    "We Wish You a Merry Christmas",
    "White Christmas",
    "Winter Wonderland",
    "Wonderful Christmastime",
)
