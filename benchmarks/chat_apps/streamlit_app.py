import model
import streamlit as st

st.sidebar.text_input("Search the help pages")
st.chat_message("assistant").write(model.GREETING)
if question := st.chat_input():
    st.chat_message("user").write(question)
    st.chat_message("assistant").write_stream(model.stream(question))
