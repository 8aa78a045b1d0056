"""From messages to mined blocks: decoding, time, merging by identity, the segment format."""
