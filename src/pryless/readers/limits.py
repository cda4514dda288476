"""How much input the readers take. Each limit is far above what a hospital's systems send."""

# A search that lists a thousand patients makes a FHIR event of about 400 KB.
MESSAGE_BYTES = 16 << 20
# DICOM asks receivers to take syslog messages of 32 KB; a large query result reaches a few hundred.
SYSLOG_BYTES = 4 << 20
# A Bundle of events with extensions is about 12 levels deep.
NESTING = 100
ROW_BYTES = 8 << 20
COLUMNS = 2000
TITLE_LINES = 30
ARCHIVE_FILES = 1_000_000
ARCHIVE_NESTING = 3
# Logs shrink to between a 5th and a 200th of their size; the deflate method can't pass a 1,032nd.
UNPACKED_RATIO = 500
UNPACKED_FREELY_BYTES = 64 << 20
# Workbooks and zip files within zip files are held in memory.
# A full sheet (1,048,576 rows) of twenty columns unpacks to about 900 MB.
IN_MEMORY_BYTES = 2 << 30


def unpacked(packed_bytes: int) -> int:
    return max(UNPACKED_FREELY_BYTES, UNPACKED_RATIO * packed_bytes)


def too_packed(name: str) -> str:
    return f"{name} unpacks to more than the limit of {UNPACKED_RATIO} times its size. Unpack it first."


def too_long(limit: int) -> str:
    return f"the message is longer than the limit of {limit >> 20} MB"


TOO_DEEP = f"the message is nested deeper than the limit of {NESTING} levels"
