"""The file name extensions of audio formats: lower case, without the dot.

They are bytes because directories are listed with byte paths.
"""

AUDIO_EXTENSIONS = frozenset(
    b"""mp3 flac ogg oga opus m4a wav aiff aif aifc wma ape wv aac ac3 adts alac amr au bwf caf dff
    dsf dts dtshd eac3 ec3 m4b m4r mka mlp mp+ mp1 mp2 mp4 mpa mpc mpp oma aa3 rf64 shn spx tak thd
    tta w64 wave weba webm""".split()
)
# Files with these may be videos, which data exports also contain.
VIDEO_EXTENSIONS = frozenset((b"mp4", b"webm"))
# Audio that is encrypted, synthesized or undecodable. A scan reports these files.
UNSUPPORTED_AUDIO_EXTENSIONS = frozenset(
    b"""aa aax aaxc m4p mid midi kar mod s3m xm it mptm sid nsf spc gbs psf vgm vgz ofr ofs la ra
    voc vqf gsm qoa""".split()
)
