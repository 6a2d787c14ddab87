/** Runs untrusted bash inside the JVM, over a virtual filesystem. */
module dev.vbash {
    exports dev.vbash;
}
