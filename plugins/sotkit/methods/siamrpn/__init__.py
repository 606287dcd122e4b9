"""SiamRPN++: depthwise cross-correlation and anchor-based heads on several feature levels."""
