"""Stock replies: a text that an engine gives to several questions, and that is unlike its answers to them."""
