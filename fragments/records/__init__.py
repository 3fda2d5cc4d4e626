"""The plant's own records, as other systems read and send them."""
