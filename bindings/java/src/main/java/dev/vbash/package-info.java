/** Runs untrusted bash inside the JVM, over a virtual filesystem. Start at {@link dev.vbash.Bash}. */
package dev.vbash;
